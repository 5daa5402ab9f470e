package simulation

import (
	"cmp"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// clusterMoves lists what the garbage collector, the replication manager and the kubelet could do next.
func (w *world) clusterMoves() (moves []func()) {
	for _, rc := range w.controllers {
		if owner := metav1.GetControllerOfNoCopy(rc); owner != nil && owner.UID != w.config.UID {
			moves = append(moves, func() { w.collect(rc) })
		} else if pods := w.livePods(rc); len(pods) != w.admittedPods(rc, pods) || !sameStatus(rc.Status, w.statusOf(rc, pods)) {
			moves = append(moves, func() { w.replicate(rc, pods) })
		}
	}
	for _, pod := range w.pods {
		if pod.DeletionTimestamp == nil && w.ownerOf(pod) == nil {
			moves = append(moves, func() { w.terminate(pod) })
		} else if move := w.kubeletMove(pod); move != nil {
			moves = append(moves, move)
		}
	}
	return moves
}

// collect is what the garbage collector does to a revision whose config it cannot find.
func (w *world) collect(rc *corev1.ReplicationController) {
	next := *rc
	next.OwnerReferences = slices.DeleteFunc(slices.Clone(rc.OwnerReferences), func(owner metav1.OwnerReference) bool { return owner.Kind == appsv1.ConfigKind.Kind })
	deleted := len(next.OwnerReferences) == 0
	if w.note("collector: %s loses its config; deleted: %t", rc.Name, deleted); deleted && w.owns(rc) {
		w.violate("%s is collected while its config exists", rc.Name)
	}
	w.storeController(next, deleted)
}

func (w *world) ownerOf(pod *corev1.Pod) *corev1.ReplicationController {
	if rc, _ := find(w.controllers, pod.OwnerReferences[0].Name); rc != nil && rc.UID == pod.OwnerReferences[0].UID {
		return rc
	}
	return nil
}

func (w *world) livePods(rc *corev1.ReplicationController) (pods []*corev1.Pod) {
	for _, pod := range w.pods {
		if pod.OwnerReferences[0].UID == rc.UID && !isHelper(pod) && pod.DeletionTimestamp == nil {
			pods = append(pods, pod)
		}
	}
	return pods
}

// hasPods counts terminating pods too.
func (w *world) hasPods(rc *corev1.ReplicationController) bool {
	return slices.ContainsFunc(w.pods, func(pod *corev1.Pod) bool { return pod.OwnerReferences[0].UID == rc.UID && !isHelper(pod) })
}

func (w *world) admittedPods(rc *corev1.ReplicationController, pods []*corev1.Pod) int {
	if w.refuses(podCreations) {
		return min(int(*rc.Spec.Replicas), len(pods))
	}
	return int(*rc.Spec.Replicas)
}

func (w *world) statusOf(rc *corev1.ReplicationController, pods []*corev1.Pod) corev1.ReplicationControllerStatus {
	status := corev1.ReplicationControllerStatus{ObservedGeneration: rc.Generation, Replicas: int32(len(pods))}
	for _, pod := range pods {
		if revision.PodReady(pod) {
			status.ReadyReplicas++
			status.AvailableReplicas++
		}
	}
	if w.admittedPods(rc, pods) < int(*rc.Spec.Replicas) {
		status.Conditions = []corev1.ReplicationControllerCondition{{
			Type: corev1.ReplicationControllerReplicaFailure, Status: corev1.ConditionTrue, Reason: "FailedCreate", Message: errRefused.Error(),
		}}
	}
	return status
}

func sameStatus(a, b corev1.ReplicationControllerStatus) bool {
	return a.ObservedGeneration == b.ObservedGeneration && a.Replicas == b.Replicas && a.AvailableReplicas == b.AvailableReplicas && len(a.Conditions) == len(b.Conditions)
}

// replicate reports, like the real manager, the pods that it found and not those that it leaves.
func (w *world) replicate(rc *corev1.ReplicationController, pods []*corev1.Pod) {
	next := *rc
	next.Status = w.statusOf(rc, pods)
	w.note("manager: %s wants %d, has %d, %d available", rc.Name, *rc.Spec.Replicas, len(pods), next.Status.AvailableReplicas)
	for range w.admittedPods(rc, pods) - len(pods) {
		w.storePod(corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{
				Name: rc.Name + "-p" + strconv.Itoa(w.version), Labels: rc.Spec.Template.Labels,
				OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(rc, corev1.SchemeGroupVersion.WithKind("ReplicationController"))},
			},
			Spec: rc.Spec.Template.Spec, Status: corev1.PodStatus{Phase: corev1.PodPending},
		}, false)
	}
	worth := func(pod *corev1.Pod) int {
		return slices.Index([]bool{!w.proven.Has(pod.UID), !revision.PodReady(pod), true}, true)
	}
	slices.SortStableFunc(pods, func(a, b *corev1.Pod) int { return cmp.Compare(worth(a), worth(b)) })
	for _, pod := range pods[:max(len(pods)-int(*rc.Spec.Replicas), 0)] {
		w.terminate(pod)
	}
	if !sameStatus(rc.Status, next.Status) {
		w.storeController(next, false)
	}
}
