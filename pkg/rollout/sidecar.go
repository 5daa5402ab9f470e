package rollout

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// stopDeadline is the activeDeadlineSeconds that StopPod sets. The kubelet then kills the pod's containers and keeps their logs.
const stopDeadline int64 = 1

func ownContainer(pod *corev1.Pod) string {
	if pod.Labels[revision.HelperTypeLabel] != "" {
		return revision.HookContainer
	}
	return revision.DeployerContainer
}

func stopRequested(pod *corev1.Pod) bool {
	return ptr.Deref(pod.Spec.ActiveDeadlineSeconds, 0) == stopDeadline
}

// withoutSidecars returns a deployer or hook pod with the phase that it would have with our container alone.
// A container that a service mesh injects may never end, or may end with an error of its own.
func withoutSidecars(pod *corev1.Pod) *corev1.Pod {
	own := containerStatus(pod, ownContainer(pod))
	ended := own.State.Terminated
	if len(pod.Status.ContainerStatuses) < 2 || ended == nil {
		return pod
	}
	willRestart := ended.ExitCode != 0 && pod.Spec.RestartPolicy == corev1.RestartPolicyOnFailure && !revision.PodEnded(pod)
	killedByKubelet := pod.Status.Reason != "" && !stopRequested(pod)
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

// helpersToStop lists the deployer and hook pods that must stop but whose logs are wanted: those in which only
// sidecars still run, and those of a rollout that has outlasted activeDeadlineSeconds.
func helpersToStop(in Input) []*corev1.Pod {
	var found []*corev1.Pod
	for _, pod := range in.Helpers {
		if revision.PodEnded(pod) || pod.DeletionTimestamp != nil || stopRequested(pod) {
			continue
		}
		if owner := in.ownerOfHelper(pod); owner != nil && (revision.PodEnded(withoutSidecars(pod)) || outlastedDeadline(owner, pod)) {
			found = append(found, pod)
		}
	}
	return found
}

func outlastedDeadline(owner *revision.Revision, pod *corev1.Pod) bool {
	if owner.Phase() != revision.Failed || pod.Status.Phase != corev1.PodRunning || pod.DeletionTimestamp != nil {
		return false
	}
	state, _ := owner.State()
	return state.Expired
}
