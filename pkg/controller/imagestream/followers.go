// Package imagestream imports the tags of image streams, and keeps annotated workloads at the images of tags.
package imagestream

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

// AccessRecheck is the requeue while a workload may not read a stream. No event tells of a new RoleBinding.
const AccessRecheck = 5 * time.Second

// Followers maps each image stream to the objects that are requeued when it changes. The zero value is ready.
type Followers struct {
	lock       sync.Mutex
	byStream   map[types.NamespacedName]sets.Set[types.NamespacedName]
	byFollower map[types.NamespacedName][]types.NamespacedName
}

// Set replaces the streams that an object follows. Call it before reading them, or a change in between is missed.
func (f *Followers) Set(follower types.NamespacedName, streams []types.NamespacedName) {
	f.lock.Lock()
	defer f.lock.Unlock()
	if f.byStream == nil {
		f.byStream, f.byFollower = map[types.NamespacedName]sets.Set[types.NamespacedName]{}, map[types.NamespacedName][]types.NamespacedName{}
	}
	for _, key := range f.byFollower[follower] {
		if f.byStream[key].Delete(follower).Len() == 0 {
			delete(f.byStream, key)
		}
	}
	if f.byFollower[follower] = streams; len(streams) == 0 {
		delete(f.byFollower, follower)
	}
	for _, key := range streams {
		if f.byStream[key] == nil {
			f.byStream[key] = sets.New[types.NamespacedName]()
		}
		f.byStream[key].Insert(follower)
	}
}

// Waker returns a function that wakes the followers of a stream.
func (f *Followers) Waker(wake func(types.NamespacedName)) func(stream types.NamespacedName) {
	return func(key types.NamespacedName) {
		f.lock.Lock()
		followers := f.byStream[key].UnsortedList()
		f.lock.Unlock()
		for _, follower := range followers {
			wake(follower)
		}
	}
}
