package cache

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// maxStoppingHelpers bounds an LRU cache whose entries are needed only from a pod's last event to its config's next sync.
const maxStoppingHelpers = 1024

// noteStopping remembers that a helper pod has ended or is terminating gracefully. By the next sync the pod may be gone.
func (c *Cache) noteStopping(pod *corev1.Pod) {
	if revision.PodEnded(pod) || ptr.Deref(pod.DeletionGracePeriodSeconds, 0) > 0 {
		c.stopping.Add(pod.UID, nil)
	}
}

func (c *Cache) hookSeenStopping(newest *revision.Revision) bool {
	if newest == nil || !newest.Phase().Active() {
		return false
	}
	state, _ := newest.State()
	if state.Hook == nil {
		return false
	}
	_, seen := c.stopping.Get(state.Hook.PodUID)
	return seen
}
