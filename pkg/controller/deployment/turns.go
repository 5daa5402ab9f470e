package deployment

import (
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

const (
	// turnsPerNamespace keeps the cluster's workers busy, and their queues short.
	turnsPerNamespace = 32
	// longestTurn frees the turn of a config whose work the cluster never takes up, as on a dead node.
	longestTurn = 5 * time.Second
)

// turns limits how many configs of a namespace have work in the cluster's queues when another starts a rollout.
// The replication manager and the nodes serve in order of arrival, so hundreds of rollouts started at once
// would make those of all other namespaces wait for them. Nothing is stored, and the zero value is ready.
type turns struct {
	lock  sync.Mutex
	lines map[string]*line
}

// line is the configs of one namespace, by name.
type line struct {
	// holders has the time at which each turn runs out.
	holders map[string]time.Time
	waiting []string
}

// take reports whether the config has a turn. If not, it waits in line.
func (t *turns) take(config types.NamespacedName, now time.Time) bool {
	t.lock.Lock()
	defer t.lock.Unlock()
	l := t.lineOf(config.Namespace, now)
	if _, holds := l.holders[config.Name]; holds {
		return true
	}
	if len(l.holders) < turnsPerNamespace {
		l.grant(config.Name, now)
		return true
	}
	if !slices.Contains(l.waiting, config.Name) {
		l.waiting = append(l.waiting, config.Name)
	}
	return false
}

// hold gives the config a fresh turn, even above the limit: only starts ever wait.
func (t *turns) hold(config types.NamespacedName, now time.Time) {
	t.lock.Lock()
	defer t.lock.Unlock()
	t.lineOf(config.Namespace, now).grant(config.Name, now)
}

// leave ends the config's turn or wait, and returns the configs whose turn it now is.
func (t *turns) leave(config types.NamespacedName, now time.Time) (next []types.NamespacedName) {
	t.lock.Lock()
	defer t.lock.Unlock()
	l := t.lineOf(config.Namespace, now)
	l.remove(config.Name)
	for len(l.waiting) > 0 && len(l.holders) < turnsPerNamespace {
		next = append(next, types.NamespacedName{Namespace: config.Namespace, Name: l.waiting[0]})
		l.grant(l.waiting[0], now)
	}
	if len(l.holders) == 0 {
		delete(t.lines, config.Namespace)
	}
	return next
}

// lineOf returns the namespace's line, less the turns that have run out.
func (t *turns) lineOf(namespace string, now time.Time) *line {
	if t.lines == nil {
		t.lines = map[string]*line{}
	}
	if t.lines[namespace] == nil {
		t.lines[namespace] = &line{holders: map[string]time.Time{}}
	}
	l := t.lines[namespace]
	maps.DeleteFunc(l.holders, func(_ string, end time.Time) bool { return !end.After(now) })
	return l
}

func (l *line) grant(name string, now time.Time) {
	l.remove(name)
	l.holders[name] = now.Add(longestTurn)
}

func (l *line) remove(name string) {
	delete(l.holders, name)
	l.waiting = slices.DeleteFunc(l.waiting, func(waiter string) bool { return waiter == name })
}
