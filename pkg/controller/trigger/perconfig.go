package trigger

import (
	"sync"

	"k8s.io/apimachinery/pkg/types"
)

// memory holds a controller's in-memory state for each config. A config is never synced twice at once, so only the map needs the lock.
type memory[T any] struct {
	lock   sync.Mutex
	values map[types.NamespacedName]T
}

func (m *memory[T]) get(key types.NamespacedName) T {
	m.lock.Lock()
	defer m.lock.Unlock()
	return m.values[key]
}

func (m *memory[T]) set(key types.NamespacedName, value T) {
	m.lock.Lock()
	defer m.lock.Unlock()
	if m.values == nil {
		m.values = map[types.NamespacedName]T{}
	}
	m.values[key] = value
}

func (m *memory[T]) forget(key types.NamespacedName) {
	m.lock.Lock()
	defer m.lock.Unlock()
	delete(m.values, key)
}
