package deployment

import (
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

const (
	// startSlotCount keeps the cluster's workers busy, and their queues short.
	startSlotCount = 32
	// slotLifetime frees the slot of a config whose pods are never created or started, as on a dead node.
	slotLifetime = 5 * time.Second
	// Free slots go to the queue together: once only waveHolders are still held, or waveDelay after the first was freed.
	waveHolders = startSlotCount / 4
	waveDelay   = 2 * time.Second
)

// startSlots lets a rollout start only while few configs have pods that are requested but not yet created or scheduled.
// The replication manager and the nodes serve in order of arrival, so hundreds of rollouts started at once
// would make all others wait for them. Nothing is stored, and the zero value is ready.
type startSlots struct {
	lock sync.Mutex
	// holders has the time at which each slot expires.
	holders map[types.NamespacedName]time.Time
	// waiting has the names of the queued configs by namespace, and turns lists those namespaces in the order in which they get a slot.
	waiting map[string][]string
	turns   []string
	// freeSince is when the first slot of the next wave was freed, or zero.
	freeSince time.Time
}

// take reports whether the config has a slot. If not, it is queued for one.
func (s *startSlots) take(config types.NamespacedName, now time.Time) bool {
	s.lock.Lock()
	defer s.lock.Unlock()
	s.expire(now)
	if _, holds := s.holders[config]; holds {
		return true
	}
	queued := s.waiting[config.Namespace]
	inNextWave := len(queued) > 0 && s.awaitsWave(now)
	if !inNextWave && s.hasRoom(config.Namespace) {
		s.grant(config, now)
		return true
	}
	if len(queued) == 0 {
		s.turns = append(s.turns, config.Namespace)
	}
	if !slices.Contains(queued, config.Name) {
		s.waiting[config.Namespace] = append(queued, config.Name)
	}
	return false
}

// hasRoom allows up to twice startSlotCount, so that one namespace cannot block the others. A namespace without a slot gets
// one, and more up to an even share. If one namespace holds all 32, a second gets 16. If 50 namespaces queue, each gets one.
func (s *startSlots) hasRoom(namespace string) bool {
	if len(s.holders) < startSlotCount {
		return true
	}
	held, active := 0, sets.New(s.turns...).Insert(namespace)
	for holder := range s.holders {
		if active.Insert(holder.Namespace); holder.Namespace == namespace {
			held++
		}
	}
	arrived := held == 0 && len(s.waiting[namespace]) == 0
	return len(s.holders) < 2*startSlotCount && (arrived || held < startSlotCount/active.Len())
}

// awaitsWave reports whether the free slots are kept for the next wave. Rollouts that start one by one leave the replication
// manager's queue short. It then syncs a revision again before its cache shows the last status update, and gets a conflict.
func (s *startSlots) awaitsWave(now time.Time) bool {
	return len(s.holders) > waveHolders && len(s.holders) < startSlotCount && now.Sub(s.freeSince) < waveDelay
}

// has reports whether the config holds a slot, which may have expired, or is queued for one.
func (s *startSlots) has(config types.NamespacedName) bool {
	s.lock.Lock()
	defer s.lock.Unlock()
	return !s.holders[config].IsZero() || slices.Contains(s.waiting[config.Namespace], config.Name)
}

// hold gives the config a fresh slot, even above the limit: only starts ever wait.
func (s *startSlots) hold(config types.NamespacedName, now time.Time) {
	s.lock.Lock()
	defer s.lock.Unlock()
	s.expire(now)
	s.grant(config, now)
}

// leave frees the config's slot or place in the queue, and returns the configs that get a slot.
func (s *startSlots) leave(config types.NamespacedName, now time.Time) (granted []types.NamespacedName) {
	s.lock.Lock()
	defer s.lock.Unlock()
	s.expire(now)
	delete(s.holders, config)
	s.dequeue(config)
	if s.freeSince.IsZero() && len(s.holders) < startSlotCount {
		s.freeSince = now
	}
	if s.awaitsWave(now) {
		return nil
	}
	// While all slots are taken, a freed one goes to the same namespace's next config.
	for len(s.turns) > 0 {
		namespace := s.turns[0]
		if len(s.waiting[config.Namespace]) > 0 && len(s.holders) >= startSlotCount {
			namespace = config.Namespace
		}
		if !s.hasRoom(namespace) {
			break
		}
		next := types.NamespacedName{Namespace: namespace, Name: s.waiting[namespace][0]}
		s.grant(next, now)
		granted = append(granted, next)
	}
	return granted
}

func (s *startSlots) expire(now time.Time) {
	if s.holders == nil {
		s.holders, s.waiting = map[types.NamespacedName]time.Time{}, map[string][]string{}
	}
	maps.DeleteFunc(s.holders, func(_ types.NamespacedName, end time.Time) bool { return !end.After(now) })
}

func (s *startSlots) grant(config types.NamespacedName, now time.Time) {
	s.dequeue(config)
	if s.holders[config] = now.Add(slotLifetime); len(s.holders) >= startSlotCount {
		s.freeSince = time.Time{}
	}
}

// dequeue also sends the config's namespace to the end of the turns.
func (s *startSlots) dequeue(config types.NamespacedName) {
	queued := s.waiting[config.Namespace]
	place := slices.Index(queued, config.Name)
	if place < 0 {
		return
	}
	s.turns = slices.DeleteFunc(s.turns, func(namespace string) bool { return namespace == config.Namespace })
	if len(queued) == 1 {
		delete(s.waiting, config.Namespace)
	} else {
		s.waiting[config.Namespace], s.turns = slices.Delete(queued, place, place+1), append(s.turns, config.Namespace)
	}
}
