package rollout

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// AwaitsStart reports whether the config has a rollout that needs a start slot.
func AwaitsStart(in Input) bool {
	newest := in.Revisions.Newest()
	return newest != nil && newest.Phase() == revision.New && !entryOf(in, newest).Now && !in.WaitBeforeStart().Holds()
}

// Backlogged reports whether work for the config is queued in the cluster: the replication manager has not
// created or counted its pods, or no scheduler or kubelet has looked at one. A pod that is slow to start does not count.
func Backlogged(in Input) bool {
	if slices.ContainsFunc(in.Pods, func(pod *corev1.Pod) bool {
		return len(pod.Status.Conditions) == 0 && pod.DeletionTimestamp == nil && !revision.PodEnded(pod)
	}) {
		return true
	}
	ready := readyPodsByOwner(in.Pods)
	return slices.ContainsFunc(in.Revisions, func(r *revision.Revision) bool {
		refused := r.ReplicaFailure() != nil
		return unobserved(r) || int(r.Status.Replicas) != r.Size() && !refused || int(r.Status.ReadyReplicas) < ready[r.UID]
	})
}
