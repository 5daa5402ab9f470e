package deployment

import (
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

const (
	// slotsPerNamespace keeps the cluster's workers busy, and their queues short.
	slotsPerNamespace = 32
	// slotLifetime frees the slot of a config whose pods are never created or started, as on a dead node.
	slotLifetime = 5 * time.Second
)

// startSlots lets a rollout start only while few configs of its namespace have pods that are requested but not yet created or scheduled.
// The replication manager and the nodes serve in order of arrival, so hundreds of rollouts started at once
// would make those of all other namespaces wait for them. Nothing is stored, and the zero value is ready.
type startSlots struct {
	lock       sync.Mutex
	namespaces map[string]*namespaceSlots
}

// namespaceSlots is the slots of one namespace, by config name.
type namespaceSlots struct {
	// holders has the time at which each slot expires.
	holders map[string]time.Time
	waiting []string
}

// take reports whether the config has a slot. If not, it is queued for one.
func (s *startSlots) take(config types.NamespacedName, now time.Time) bool {
	s.lock.Lock()
	defer s.lock.Unlock()
	n := s.slotsOf(config.Namespace, now)
	if _, holds := n.holders[config.Name]; holds {
		return true
	}
	if len(n.holders) < slotsPerNamespace {
		n.grant(config.Name, now)
		return true
	}
	if !slices.Contains(n.waiting, config.Name) {
		n.waiting = append(n.waiting, config.Name)
	}
	return false
}

// has reports whether the config holds a slot, which may have expired, or is queued for one.
func (s *startSlots) has(config types.NamespacedName) bool {
	s.lock.Lock()
	defer s.lock.Unlock()
	n := s.namespaces[config.Namespace]
	return n != nil && (!n.holders[config.Name].IsZero() || slices.Contains(n.waiting, config.Name))
}

// hold gives the config a fresh slot, even above the limit: only starts ever wait.
func (s *startSlots) hold(config types.NamespacedName, now time.Time) {
	s.lock.Lock()
	defer s.lock.Unlock()
	s.slotsOf(config.Namespace, now).grant(config.Name, now)
}

// leave frees the config's slot or place in the queue, and returns the configs that get a slot.
func (s *startSlots) leave(config types.NamespacedName, now time.Time) (next []types.NamespacedName) {
	s.lock.Lock()
	defer s.lock.Unlock()
	n := s.slotsOf(config.Namespace, now)
	n.remove(config.Name)
	for len(n.waiting) > 0 && len(n.holders) < slotsPerNamespace {
		next = append(next, types.NamespacedName{Namespace: config.Namespace, Name: n.waiting[0]})
		n.grant(n.waiting[0], now)
	}
	if len(n.holders) == 0 {
		delete(s.namespaces, config.Namespace)
	}
	return next
}

// slotsOf returns the namespace's slots, less those that have expired.
func (s *startSlots) slotsOf(namespace string, now time.Time) *namespaceSlots {
	if s.namespaces == nil {
		s.namespaces = map[string]*namespaceSlots{}
	}
	if s.namespaces[namespace] == nil {
		s.namespaces[namespace] = &namespaceSlots{holders: map[string]time.Time{}}
	}
	n := s.namespaces[namespace]
	maps.DeleteFunc(n.holders, func(_ string, end time.Time) bool { return !end.After(now) })
	return n
}

func (n *namespaceSlots) grant(name string, now time.Time) {
	n.remove(name)
	n.holders[name] = now.Add(slotLifetime)
}

func (n *namespaceSlots) remove(name string) {
	delete(n.holders, name)
	n.waiting = slices.DeleteFunc(n.waiting, func(waiter string) bool { return waiter == name })
}
