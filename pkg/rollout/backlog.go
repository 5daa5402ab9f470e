package rollout

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// AwaitsStart reports whether the config has a rollout that Input.Crowded would hold back.
func AwaitsStart(in Input) bool {
	newest := in.Revisions.Newest()
	return newest != nil && newest.Phase() == revision.New
}

// Backlogged reports whether work for the config stands in one of the cluster's queues: the replication manager
// has yet to act or to count, or no scheduler or node has looked at a pod. A pod that is merely slow to start is no backlog.
func Backlogged(in Input) bool {
	ready := map[types.UID]int32{}
	for _, pod := range in.Pods {
		if len(pod.Status.Conditions) == 0 && pod.DeletionTimestamp == nil && !revision.PodEnded(pod) {
			return true
		}
		if revision.PodReady(pod) {
			ready[metav1.GetControllerOfNoCopy(pod).UID]++
		}
	}
	return slices.ContainsFunc(in.Revisions, func(r *revision.Revision) bool {
		refused := r.ReplicaFailure() != nil
		return r.Status.ObservedGeneration < r.Generation || int(r.Status.Replicas) != r.Size() && !refused || r.Status.ReadyReplicas < ready[r.UID]
	})
}
