package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/dc-apiserver/dc-apiserver/pkg/references"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// Trouble says why a revision lacks available pods, or "" if nothing is known to be wrong.
func Trouble(in Input, r *revision.Revision) string {
	if failure := Failure(in, r); failure != "" {
		return failure
	}
	for _, pod := range unreadyPods(in, r) {
		if container := unreadyContainer(pod); container != nil {
			return fmt.Sprintf("pod %s: container %s runs but is not ready", pod.Name, container.Name)
		}
	}
	return ""
}

// Failure is Trouble, less the pods that may only be slow to start.
func Failure(in Input, r *revision.Revision) string {
	if failure := r.ReplicaFailure(); failure != nil {
		return revision.OneLine(failure.Message)
	}
	unready := unreadyPods(in, r)
	for _, pod := range unready {
		if trouble := podTrouble(in, pod); trouble != "" {
			return revision.OneLine(claimConflict(in, r, trouble) + trouble)
		}
	}
	for _, pod := range unready {
		// The Ready condition of a pod that has never been ready dates from before its containers started.
		if container := unreadyContainer(pod); container != nil && revision.PodCondition(pod, corev1.PodReady).LastTransitionTime.After(container.State.Running.StartedAt.Time) {
			return fmt.Sprintf("pod %s: container %s runs but is not ready any more", pod.Name, container.Name)
		}
	}
	return ""
}

// claimConflict names the claims behind a pod's trouble with a volume that pods of another revision hold.
// The cluster's own messages name only the volume, or nothing.
func claimConflict(in Input, r *revision.Revision, trouble string) string {
	if !slices.ContainsFunc([]string{"Multi-Attach", "ReadWriteOncePod", "Unable to attach or mount"}, func(sign string) bool { return strings.Contains(trouble, sign) }) {
		return ""
	}
	for _, holder := range in.Revisions {
		shared := sets.New(references.Claims(r.Spec.Template)...).Intersection(sets.New(references.Claims(holder.Spec.Template)...))
		if holder.Number != r.Number && holder.Status.Replicas > 0 && shared.Len() > 0 {
			return fmt.Sprintf("pods of %s still use the claim %s, and if it is ReadWriteOnce, only Recreate or maxSurge 0 frees it: ", holder.Name, strings.Join(sets.List(shared), ", "))
		}
	}
	return ""
}

func unreadyPods(in Input, r *revision.Revision) []*corev1.Pod {
	var found []*corev1.Pod
	for _, pod := range in.Pods {
		if r.Runs(pod) && pod.DeletionTimestamp == nil && !revision.PodReady(pod) {
			found = append(found, pod)
		}
	}
	return found
}

func unreadyContainer(pod *corev1.Pod) *corev1.ContainerStatus {
	for _, status := range pod.Status.ContainerStatuses {
		if status.State.Running != nil && !status.Ready {
			return &status
		}
	}
	return nil
}

// podTrouble says what is wrong with a pod, or "" if it is only starting.
func podTrouble(in Input, pod *corev1.Pod) string {
	if scheduled := revision.PodCondition(pod, corev1.PodScheduled); scheduled.Status == corev1.ConditionFalse &&
		(scheduled.Reason != corev1.PodReasonSchedulingGated || len(pod.Spec.SchedulingGates) > 0 && !hasHoldGate(pod)) {
		return fmt.Sprintf("pod %s cannot be scheduled (%s): %s", pod.Name, scheduled.Reason, scheduled.Message)
	}
	if revision.PodEnded(pod) && pod.Status.Phase == corev1.PodFailed {
		return podFailure(pod)
	}
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if trouble := containerTrouble(status); trouble != "" {
			return fmt.Sprintf("pod %s: container %s %s", pod.Name, status.Name, trouble)
		}
	}
	if event := in.Warnings[pod.UID]; event != "" {
		return fmt.Sprintf("pod %s: %s", pod.Name, event)
	}
	return ""
}

func containerTrouble(status corev1.ContainerStatus) string {
	waiting, last := status.State.Waiting, cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated)
	switch {
	case waiting != nil && waiting.Reason == "CrashLoopBackOff" && last != nil:
		return exited(last) + " and is in CrashLoopBackOff"
	case waiting != nil && waiting.Reason != "ContainerCreating" && waiting.Reason != "PodInitializing":
		return fmt.Sprintf("cannot start (%s): %s", waiting.Reason, waiting.Message)
	case last != nil && last.ExitCode != 0 && (!status.Ready || status.State.Running == nil):
		return exited(last)
	}
	return ""
}

func exited(state *corev1.ContainerStateTerminated) string {
	text := fmt.Sprintf("exited with code %d (%s)", state.ExitCode, state.Reason)
	if state.Reason == "StartError" {
		text += ": " + state.Message
	}
	return text
}

// podFailure says how a pod ended without success.
func podFailure(pod *corev1.Pod) string {
	if pod.Status.Reason != "" {
		return fmt.Sprintf("pod %s ended as %s: %s", pod.Name, pod.Status.Reason, pod.Status.Message)
	}
	if interrupted(pod) {
		return fmt.Sprintf("pod %s was deleted or lost before it finished", pod.Name)
	}
	// Init containers come last, because the kubelet kills native sidecars once the pod's work is done.
	for _, status := range slices.Concat(pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses) {
		if ended := status.State.Terminated; ended != nil && ended.ExitCode != 0 {
			return fmt.Sprintf("pod %s: container %s %s", pod.Name, status.Name, exited(ended))
		}
	}
	return fmt.Sprintf("pod %s failed", pod.Name)
}
