// Package tenantlimit bounds how much of something one tenant may use at once.
package tenantlimit

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"
)

// Semaphores has a semaphore of the same size for each key. It remembers a key only while that is held or awaited.
type Semaphores[Key comparable] struct {
	size int64

	lock  sync.Mutex
	inUse map[Key]*keySemaphore
}

type keySemaphore struct {
	*semaphore.Weighted
	// users counts the holders and the waiters.
	users int
}

// NewSemaphores allows each key this many holders.
func NewSemaphores[Key comparable](size int64) *Semaphores[Key] {
	return &Semaphores[Key]{size: size, inUse: map[Key]*keySemaphore{}}
}

// Acquire waits in order of arrival, and fails only when the context ends.
func (s *Semaphores[Key]) Acquire(ctx context.Context, key Key) (release func(), acquired bool) {
	return s.acquire(key, func(slots *semaphore.Weighted) bool { return slots.Acquire(ctx, 1) == nil })
}

// TryAcquire never waits.
func (s *Semaphores[Key]) TryAcquire(key Key) (release func(), acquired bool) {
	return s.acquire(key, func(slots *semaphore.Weighted) bool { return slots.TryAcquire(1) })
}

func (s *Semaphores[Key]) acquire(key Key, take func(*semaphore.Weighted) bool) (release func(), acquired bool) {
	slots := s.addUsers(key, 1)
	if !take(slots) {
		s.addUsers(key, -1)
		return nil, false
	}
	return func() {
		slots.Release(1)
		s.addUsers(key, -1)
	}, true
}

func (s *Semaphores[Key]) addUsers(key Key, change int) *semaphore.Weighted {
	s.lock.Lock()
	defer s.lock.Unlock()
	found := s.inUse[key]
	if found == nil {
		found = &keySemaphore{Weighted: semaphore.NewWeighted(s.size)}
		s.inUse[key] = found
	}
	if found.users += change; found.users == 0 {
		delete(s.inUse, key)
	}
	return found.Weighted
}
