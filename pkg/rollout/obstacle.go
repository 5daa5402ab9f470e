package rollout

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// Obstacle says what an unfinished rollout waits for, or "" while it merely takes its time.
func Obstacle(in Input, target *revision.Revision) string {
	if target.Ignored() {
		return "the annotation " + revision.IgnoreAnnotation + " keeps it from being rolled out"
	}
	if target.Phase() == revision.New {
		if left := helpersToRemove(in); len(left) > 0 {
			return fmt.Sprintf("pod %s of an earlier rollout has yet to stop", left[0].Name)
		}
		return ""
	}
	stages, state := storedStages(target)
	return revision.OneLine(obstacle(in, target, stages, state))
}

func obstacle(in Input, target *revision.Revision, stages []stage, state revision.State) string {
	if state.Refusal != "" {
		return state.Refusal
	}
	if pod := in.helper(target, target.DeployerPodName()); pod != nil && pod.Status.Phase == corev1.PodPending {
		if trouble := podTrouble(in, pod); trouble != "" {
			return trouble
		}
	}
	return cmp.Or(currentStage(stages, state).obstacle(in, target, state), Trouble(in, target))
}

// Trouble says why a revision lacks available pods, or "" if nothing is known to be wrong.
func Trouble(in Input, r *revision.Revision) string {
	if failure := r.ReplicaFailure(); failure != nil {
		return revision.OneLine(failure.Message)
	}
	unready := ""
	for _, pod := range in.Pods {
		if !r.Runs(pod) || pod.DeletionTimestamp != nil || revision.PodReady(pod) {
			continue
		}
		if trouble := podTrouble(in, pod); trouble != "" {
			return revision.OneLine(trouble)
		}
		for _, status := range pod.Status.ContainerStatuses {
			if unready == "" && status.State.Running != nil && !status.Ready {
				unready = fmt.Sprintf("pod %s: container %s runs but is not ready", pod.Name, status.Name)
			}
		}
	}
	return unready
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
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if ended := status.State.Terminated; ended != nil && ended.ExitCode != 0 {
			return fmt.Sprintf("pod %s: container %s %s", pod.Name, status.Name, exited(ended))
		}
	}
	return fmt.Sprintf("pod %s failed", pod.Name)
}
