package rollout

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// AwaitsStart reports whether the config has a rollout that Input.Crowded would hold back.
func AwaitsStart(in Input) bool {
	newest := in.Revisions.Newest()
	return newest != nil && newest.Phase() == revision.New && !isImmediate(newest)
}

// Backlogged reports whether work for the config stands in one of the cluster's queues: the replication manager
// has yet to act or to count, or no scheduler or node has looked at a pod. A pod that is merely slow to start is no backlog.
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
