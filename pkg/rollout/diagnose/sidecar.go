package diagnose

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// StopDeadline is the activeDeadlineSeconds by which the planner stops a pod. The kubelet then kills the pod's containers and keeps their logs.
const StopDeadline int64 = 1

// OwnContainer names the container that does a helper pod's work.
func OwnContainer(pod *corev1.Pod) string {
	if pod.Labels[revision.HelperTypeLabel] != "" {
		return revision.HookContainer
	}
	return revision.DeployerContainer
}

// StopRequested reports whether the pod has StopDeadline.
func StopRequested(pod *corev1.Pod) bool {
	return ptr.Deref(pod.Spec.ActiveDeadlineSeconds, 0) == StopDeadline
}

// WithoutSidecars returns a deployer or hook pod with the phase that it would have with our container alone.
// A container that a service mesh injects may never end, or may end with an error of its own.
func WithoutSidecars(pod *corev1.Pod) *corev1.Pod {
	own := ContainerStatus(pod, OwnContainer(pod))
	ended := own.State.Terminated
	if len(pod.Status.ContainerStatuses) < 2 || ended == nil {
		return pod
	}
	willRestart := ended.ExitCode != 0 && pod.Spec.RestartPolicy == corev1.RestartPolicyOnFailure && !revision.PodEnded(pod)
	killedByKubelet := pod.Status.Reason != "" && !StopRequested(pod)
	if willRestart || killedByKubelet {
		return pod
	}
	alone := *pod
	alone.Status.Phase, alone.Status.Reason, alone.Status.ContainerStatuses = corev1.PodSucceeded, "", []corev1.ContainerStatus{own}
	if ended.ExitCode != 0 {
		alone.Status.Phase = corev1.PodFailed
	}
	return &alone
}
