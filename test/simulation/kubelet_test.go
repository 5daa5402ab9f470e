package simulation

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
)

// imageCrashing is ready at first, and then crashes for good. fixture.ImageBroken is never ready.
const imageCrashing = "example.com/app:crashing"

func imageOf(rc *corev1.ReplicationController) string {
	return rc.Spec.Template.Spec.Containers[0].Image
}

func healthy(rc *corev1.ReplicationController) bool {
	return imageOf(rc) != fixture.ImageBroken && imageOf(rc) != imageCrashing
}

// kubeletMove returns what the pod's node does with it next, or nil.
func (w *world) kubeletMove(pod *corev1.Pod) func() {
	switch {
	case w.isCutOff(pod):
		return nil
	case pod.DeletionTimestamp != nil:
		return func() { w.note("kubelet: %s is gone", pod.Name); w.removePod(pod) }
	case len(pod.Spec.SchedulingGates) > 0 || revision.PodEnded(pod):
		return nil
	case isHelper(pod):
		return w.helperMove(pod)
	}
	switch image := pod.Spec.Containers[0].Image; {
	case isReady(pod) != revision.PodReady(pod):
		return func() { w.setReady(pod, has(pod, corev1.ContainersReady)) }
	case image == imageCrashing && has(pod, corev1.ContainersReady):
		return func() { w.crash(pod) }
	case has(pod, corev1.ContainersReady) || image == fixture.ImageBroken || len(pod.Status.ContainerStatuses) > 0:
		return nil
	}
	return func() { w.setReady(pod, true) }
}

func has(pod *corev1.Pod, kind corev1.PodConditionType) bool {
	return revision.PodCondition(pod, kind).Status == corev1.ConditionTrue
}

// isReady is what the kubelet makes of the containers and the readiness gate.
func isReady(pod *corev1.Pod) bool {
	return has(pod, corev1.ContainersReady) && (len(pod.Spec.ReadinessGates) == 0 || has(pod, revision.ReadinessGate))
}

func (w *world) setCondition(pod *corev1.Pod, kind corev1.PodConditionType, holds bool) {
	next := corev1.PodCondition{Type: kind, Status: corev1.ConditionFalse, LastTransitionTime: metav1.NewTime(w.clock.Now())}
	if holds {
		next.Status = corev1.ConditionTrue
	}
	if revision.PodCondition(pod, kind).Status != next.Status {
		pod.Status.Conditions = slices.DeleteFunc(slices.Clone(pod.Status.Conditions), func(condition corev1.PodCondition) bool { return condition.Type == kind })
		pod.Status.Conditions = append(pod.Status.Conditions, next)
	}
}

func (w *world) setReady(pod *corev1.Pod, containersReady bool) {
	next := *pod
	next.Status.Phase, next.Status.PodIP = corev1.PodRunning, "10.1.0.1"
	w.setCondition(&next, corev1.ContainersReady, containersReady)
	w.setCondition(&next, corev1.PodReady, isReady(&next))
	w.note("kubelet: %s has ready containers: %t, is Ready: %t", pod.Name, containersReady, isReady(&next))
	w.proven.Insert(pod.UID)
	w.storePod(next, false)
}

func (w *world) crash(pod *corev1.Pod) {
	w.note("kubelet: %s crashes", pod.Name)
	w.disturbedAt = w.clock.Now()
	next := *pod
	w.setCondition(&next, corev1.ContainersReady, false)
	w.setCondition(&next, corev1.PodReady, false)
	next.Status.ContainerStatuses = []corev1.ContainerStatus{{
		Name: "app", RestartCount: 1, State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}},
		LastTerminationState: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 42}},
	}}
	w.storePod(next, false)
}

func isHook(pod *corev1.Pod) bool {
	return strings.HasPrefix(pod.Labels[revision.HelperTypeLabel], "hook-")
}

func isDeployer(pod *corev1.Pod) bool {
	return isHelper(pod) && pod.Labels[revision.HelperTypeLabel] == ""
}

func (w *world) helperMove(pod *corev1.Pod) func() {
	switch {
	case isPreflight(pod):
		return w.pull(pod)
	case pod.Status.Phase == corev1.PodPending:
		return func() { w.startHelper(pod) }
	case w.pastDeadline(pod):
		return func() { w.killAtDeadline(pod) }
	case stepOfCheck(pod) > 0 && ownStatus(pod).State.Running != nil:
		return func() { w.endCheck(pod) }
	case isHook(pod) && ownStatus(pod).State.Running != nil:
		return func() {
			succeeds := pod.Spec.RestartPolicy != corev1.RestartPolicyNever || !w.chance(8)
			w.noteHookEnd(pod, succeeds)
			w.exit(pod, succeeds)
		}
	}
	return nil
}

func ownStatus(pod *corev1.Pod) *corev1.ContainerStatus {
	return &pod.Status.ContainerStatuses[len(pod.Status.ContainerStatuses)-1]
}

// pastDeadline rounds a second down to none, since the clock stands still while anything moves.
func (w *world) pastDeadline(pod *corev1.Pod) bool {
	deadline := pod.Spec.ActiveDeadlineSeconds
	return deadline != nil && w.clock.Since(pod.Status.StartTime.Time) >= time.Duration(*deadline-1)*time.Second
}

func (w *world) killAtDeadline(pod *corev1.Pod) {
	w.note("kubelet: %s is past its deadline", pod.Name)
	w.stopDeployer(pod)
	next := *pod
	next.Status.Phase, next.Status.Reason = corev1.PodFailed, "DeadlineExceeded"
	w.storePod(next, false)
}

func (w *world) startHelper(pod *corev1.Pod) {
	w.note("kubelet: %s runs", pod.Name)
	next := *pod
	now := metav1.NewTime(w.clock.Now())
	next.Status = corev1.PodStatus{Phase: corev1.PodRunning, StartTime: &now}
	for _, container := range pod.Spec.Containers {
		next.Status.ContainerStatuses = append(next.Status.ContainerStatuses, corev1.ContainerStatus{
			Name: container.Name, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: now}},
		})
	}
	if pod = w.storePod(next, false); isHook(pod) {
		w.checkHookMayRun(pod)
	} else if !isDeployer(pod) {
		w.checkCheckMayRun(pod)
	} else if w.startDeployer(pod, scriptOf(pod)); w.faulty && w.chance(30) {
		w.disconnect(pod)
	}
}

// exit ends our own container, which is the last.
func (w *world) exit(pod *corev1.Pod, succeeds bool) {
	w.note("kubelet: %s exits, success: %t", pod.Name, succeeds)
	next, ended := *pod, &corev1.ContainerStateTerminated{FinishedAt: metav1.NewTime(w.clock.Now())}
	if next.Status.Phase = corev1.PodSucceeded; !succeeds {
		next.Status.Phase, ended.ExitCode = corev1.PodFailed, 1
	}
	if w.meshed {
		next.Status.Phase = corev1.PodRunning
	}
	next.Status.ContainerStatuses = slices.Clone(pod.Status.ContainerStatuses)
	ownStatus(&next).State = corev1.ContainerState{Terminated: ended}
	w.storePod(next, false)
}

func (w *world) removePod(pod *corev1.Pod) {
	w.stopDeployer(pod)
	w.storePod(*pod, true)
}
