package diagnose

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// Interrupted reports whether the cluster ended the pod, or is ending it, so that its exit code says nothing.
func Interrupted(pod *corev1.Pod) bool {
	if pod.DeletionTimestamp != nil {
		return true
	}
	if !revision.PodEnded(pod) || pod.Status.Reason == "DeadlineExceeded" {
		return false
	}
	// The kubelet gives a pod a reason only when it evicts or rejects it.
	if pod.Status.Reason != "" || revision.PodCondition(pod, corev1.DisruptionTarget).Status == corev1.ConditionTrue {
		return true
	}
	// The kubelet gives these reasons for a container that went missing, as in a reboot.
	return slices.ContainsFunc(pod.Status.ContainerStatuses, func(status corev1.ContainerStatus) bool {
		ended := status.State.Terminated
		return ended != nil && (ended.Reason == "ContainerStatusUnknown" || ended.Reason == "Unknown")
	})
}

// ContainerStatus returns the status of the named container, or the zero value.
func ContainerStatus(pod *corev1.Pod, container string) corev1.ContainerStatus {
	for _, status := range pod.Status.ContainerStatuses {
		if status.Name == container {
			return status
		}
	}
	return corev1.ContainerStatus{}
}

// TerminationMessage is the last line that a failed deployer wrote to /dev/termination-log. The pod's log is not
// quoted, because reading it needs the right to logs.
func TerminationMessage(pod *corev1.Pod) string {
	ended := ContainerStatus(pod, revision.DeployerContainer).State.Terminated
	if ended == nil || strings.TrimSpace(ended.Message) == "" {
		return ""
	}
	message := strings.TrimSpace(ended.Message)
	return ": " + message[strings.LastIndexByte(message, '\n')+1:]
}

// HasPulled reports whether the kubelet has pulled all images of a preflight pod. Its containers then fail to start, as intended.
func HasPulled(pod *corev1.Pod) bool {
	statuses := pod.Status.ContainerStatuses
	return pod.Status.Phase != corev1.PodPending && pod.Status.Phase != "" || len(statuses) > 0 && !slices.ContainsFunc(statuses, func(status corev1.ContainerStatus) bool {
		waiting := status.State.Waiting
		return waiting != nil && waiting.Reason != "RunContainerError" && waiting.Reason != "CreateContainerError"
	})
}

// NoLongerReady reports whether a running pod has lost its readiness.
// The Ready condition of a pod that has never been ready dates from before its containers started.
func NoLongerReady(pod *corev1.Pod) bool {
	ready := revision.PodHealth(pod)
	return pod.Status.Phase == corev1.PodRunning && ready.Status == corev1.ConditionFalse && !ready.LastTransitionTime.IsZero() &&
		!slices.ContainsFunc(pod.Status.ContainerStatuses, func(status corev1.ContainerStatus) bool {
			return status.State.Running == nil || !ready.LastTransitionTime.After(status.State.Running.StartedAt.Time)
		})
}

// Exited describes how a container ended.
func Exited(state *corev1.ContainerStateTerminated) string {
	text := fmt.Sprintf("exited with code %d (%s)", state.ExitCode, state.Reason)
	if state.Reason == "StartError" {
		text += ": " + state.Message
	}
	return text
}

// HowPodFailed says how a pod ended without success.
func HowPodFailed(pod *corev1.Pod) string {
	if pod.Status.Reason != "" {
		return fmt.Sprintf("pod %s ended as %s: %s", pod.Name, pod.Status.Reason, pod.Status.Message)
	}
	if Interrupted(pod) {
		return fmt.Sprintf("pod %s was deleted or lost before it finished", pod.Name)
	}
	// Init containers come last, because the kubelet kills native sidecars once the pod's work is done.
	for _, status := range slices.Concat(pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses) {
		if ended := status.State.Terminated; ended != nil && ended.ExitCode != 0 {
			return fmt.Sprintf("pod %s: container %s %s", pod.Name, status.Name, Exited(ended))
		}
	}
	return fmt.Sprintf("pod %s failed", pod.Name)
}
