package simulation

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
)

// clusterMoves lists what the garbage collector, the replication manager and the kubelet could do next.
func (w *world) clusterMoves() (moves []func()) {
	for _, rc := range w.controllers {
		if w.config == nil || rc.OwnerReferences[0].UID != w.config.UID {
			moves = append(moves, func() { w.note("collector: %s", rc.Name); w.storeController(*rc, true) })
		} else if pods := w.livePods(rc); len(pods) != int(*rc.Spec.Replicas) || !sameCounts(rc.Status, statusOf(rc, pods)) {
			moves = append(moves, func() { w.replicate(rc, pods) })
		}
	}
	for _, pod := range w.pods {
		owned := slices.ContainsFunc(w.controllers, func(rc *corev1.ReplicationController) bool { return rc.UID == pod.OwnerReferences[0].UID })
		switch {
		case pod.DeletionTimestamp != nil:
			moves = append(moves, func() { w.note("kubelet: %s is gone", pod.Name); w.stopDeployer(pod); w.storePod(*pod, true) })
		case !owned:
			moves = append(moves, func() { w.terminate(pod) })
		case len(pod.Spec.SchedulingGates) > 0 || revision.PodEnded(pod) || revision.PodReady(pod):
		case isHelper(pod) && (pod.Status.Phase == corev1.PodPending || pod.Spec.Containers[0].Name == revision.HookContainer):
			moves = append(moves, func() { w.runHelper(pod) })
		case !isHelper(pod) && pod.Spec.Containers[0].Image != fixture.ImageBroken:
			moves = append(moves, func() { w.setReady(pod, corev1.ConditionTrue) })
		}
	}
	return moves
}

func (w *world) livePods(rc *corev1.ReplicationController) (pods []*corev1.Pod) {
	for _, pod := range w.pods {
		if pod.OwnerReferences[0].UID == rc.UID && !isHelper(pod) && pod.DeletionTimestamp == nil {
			pods = append(pods, pod)
		}
	}
	return pods
}

func statusOf(rc *corev1.ReplicationController, pods []*corev1.Pod) corev1.ReplicationControllerStatus {
	status := corev1.ReplicationControllerStatus{ObservedGeneration: rc.Generation, Replicas: int32(len(pods))}
	for _, pod := range pods {
		if revision.PodReady(pod) {
			status.ReadyReplicas++
			status.AvailableReplicas++
		}
	}
	return status
}

func sameCounts(a, b corev1.ReplicationControllerStatus) bool {
	return a.ObservedGeneration == b.ObservedGeneration && a.Replicas == b.Replicas && a.AvailableReplicas == b.AvailableReplicas
}

// replicate reports, like the real manager, the pods that it found and not those that it leaves.
func (w *world) replicate(rc *corev1.ReplicationController, pods []*corev1.Pod) {
	next := *rc
	next.Status = statusOf(rc, pods)
	w.note("manager: %s wants %d, has %d, %d available", rc.Name, *rc.Spec.Replicas, len(pods), next.Status.AvailableReplicas)
	for range int(*rc.Spec.Replicas) - len(pods) {
		w.storePod(corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{
				Name:            rc.Name + "-p" + strconv.Itoa(w.version),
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
	if !sameCounts(rc.Status, next.Status) {
		w.storeController(next, false)
	}
}

func (w *world) setReady(pod *corev1.Pod, ready corev1.ConditionStatus) {
	w.note("kubelet: %s ready %s", pod.Name, ready)
	next := *pod
	next.Status = corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: ready}}}
	w.proven.Insert(pod.UID)
	w.storePod(next, false)
}

func (w *world) setPhase(pod *corev1.Pod, phase corev1.PodPhase) {
	w.note("kubelet: %s is %s", pod.Name, phase)
	next := *pod
	next.Status.Phase = phase
	w.storePod(next, false)
}

func (w *world) runHelper(pod *corev1.Pod) {
	isHook := pod.Spec.Containers[0].Name == revision.HookContainer
	switch {
	case pod.Status.Phase == corev1.PodPending && isHook:
		w.checkHookMayRun(pod)
		w.setPhase(pod, corev1.PodRunning)
	case pod.Status.Phase == corev1.PodPending:
		w.setPhase(pod, corev1.PodRunning)
		w.processes = append(w.processes, w.startDeployer(pod))
	case pod.Spec.RestartPolicy == corev1.RestartPolicyNever && w.chance(5):
		w.setPhase(pod, corev1.PodFailed)
	default:
		w.setPhase(pod, corev1.PodSucceeded)
	}
}

func (w *world) stopDeployer(pod *corev1.Pod) {
	w.processes = slices.DeleteFunc(w.processes, func(p *process) bool { return p.pod == pod.UID })
}

// injectFault has the faults that come between writes. Those of a write itself are in process.write.
func (w *world) injectFault() {
	if len(w.pods) == 0 || w.chance(4) {
		w.clock.SetTime(w.clock.Now().Add(pick(w, time.Second, 10*time.Second, 2*time.Minute)))
		return
	}
	switch pod := pick(w, w.pods...); {
	case isHelper(pod) && w.chance(2):
		w.note("fault: %s is evicted", pod.Name)
		w.terminate(pod)
	case isHelper(pod):
		w.note("fault: %s vanishes with its node", pod.Name)
		w.stopDeployer(pod)
		w.storePod(*pod, true)
	case revision.PodReady(pod):

		w.setReady(pod, corev1.ConditionFalse)
	}
}
