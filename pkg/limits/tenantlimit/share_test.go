package tenantlimit

import (
	"context"
	"testing"
	"time"
)

func TestKeysAreLimitedApartAndForgotten(t *testing.T) {
	semaphores := NewSemaphores[string](2)
	var releases []func()
	for _, key := range []string{"busy", "busy", "quiet"} {
		release, acquired := semaphores.TryAcquire(key)
		if !acquired {
			t.Fatalf("%s is refused below its limit", key)
		}
		releases = append(releases, release)
	}
	if _, acquired := semaphores.TryAcquire("busy"); acquired {
		t.Error("a third holder is admitted")
	}
	brief, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	if _, acquired := semaphores.Acquire(brief, "busy"); acquired {
		t.Error("a third holder is admitted after waiting")
	}
	go releases[0]()
	releases[0], _ = semaphores.Acquire(t.Context(), "busy")
	for _, release := range releases[:2] {
		release()
	}
	if _, acquired := semaphores.TryAcquire("quiet"); !acquired {
		t.Error("quiet is refused below its limit")
	}
	release, _ := semaphores.TryAcquire("brief")
	release()
	semaphores.lock.Lock()
	defer semaphores.lock.Unlock()
	if semaphores.inUse["brief"] != nil {
		t.Error("a key without holders is remembered")
	}
}
