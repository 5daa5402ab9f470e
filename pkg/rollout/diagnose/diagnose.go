// Package diagnose explains, from the statuses of pods, why a revision is unavailable and how a helper pod has ended.
package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/dc-apiserver/dc-apiserver/pkg/references"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout/podspec"
)

// Workload is a config's revisions and their pods.
type Workload struct {
	Revisions revision.List
	Pods      []*corev1.Pod
	// Warnings has the newest warning event of each unready pod. Only events report trouble with volumes.
	Warnings map[types.UID]string
}

// WhyUnavailable says why a revision lacks available pods, or "" if nothing is known to be wrong.
func (w Workload) WhyUnavailable(r *revision.Revision) string {
	if failure := w.WhyFailing(r); failure != "" {
		return failure
	}
	for _, pod := range w.unreadyPods(r) {
		if container := unreadyContainer(pod); container != nil {
			return fmt.Sprintf("pod %s: container %s runs but is not ready", pod.Name, container.Name)
		}
	}
	return ""
}

// WhyFailing is WhyUnavailable, but ignores pods that may only be slow to start.
func (w Workload) WhyFailing(r *revision.Revision) string {
	if failure := r.ReplicaFailure(); failure != nil {
		return revision.OneLine(failure.Message)
	}
	unready := w.unreadyPods(r)
	for _, pod := range unready {
		if why := w.WhyPodFails(pod); why != "" {
			return revision.OneLine(w.claimConflict(r, why) + why)
		}
	}
	for _, pod := range unready {
		// The Ready condition of a pod that has never been ready dates from before its containers started.
		if container := unreadyContainer(pod); container != nil && revision.PodHealth(pod).LastTransitionTime.After(container.State.Running.StartedAt.Time) {
			return fmt.Sprintf("pod %s: container %s runs but is not ready any more", pod.Name, container.Name)
		}
	}
	return ""
}

// claimConflict names the claims that pods of another revision still mount, if those keep a pod from starting.
// The scheduler and the kubelet report this only as text, and name the volume or nothing.
func (w Workload) claimConflict(r *revision.Revision, why string) string {
	if !slices.ContainsFunc([]string{"Multi-Attach", "ReadWriteOncePod", "Unable to attach or mount"}, func(sign string) bool { return strings.Contains(why, sign) }) {
		return ""
	}
	for _, holder := range w.Revisions {
		shared := sets.New(references.Claims(r.Spec.Template)...).Intersection(sets.New(references.Claims(holder.Spec.Template)...))
		if holder.Number != r.Number && holder.Status.Replicas > 0 && shared.Len() > 0 {
			return fmt.Sprintf("pods of %s still use the claim %s, and if it is ReadWriteOnce, only Recreate or maxSurge 0 frees it: ", holder.Name, strings.Join(sets.List(shared), ", "))
		}
	}
	return ""
}

func (w Workload) unreadyPods(r *revision.Revision) []*corev1.Pod {
	var found []*corev1.Pod
	for _, pod := range w.Pods {
		if r.Runs(pod) && pod.DeletionTimestamp == nil && !revision.PodHealthy(pod) {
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

// WhyPodFails says what is wrong with a pod, or "" if it is only starting.
func (w Workload) WhyPodFails(pod *corev1.Pod) string {
	if scheduled := revision.PodCondition(pod, corev1.PodScheduled); scheduled.Status == corev1.ConditionFalse &&
		(scheduled.Reason != corev1.PodReasonSchedulingGated || len(pod.Spec.SchedulingGates) > 0 && !podspec.HasGate(pod)) {
		return fmt.Sprintf("pod %s cannot be scheduled (%s): %s", pod.Name, scheduled.Reason, scheduled.Message)
	}
	if revision.PodEnded(pod) && pod.Status.Phase == corev1.PodFailed {
		return HowPodFailed(pod)
	}
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if why := whyContainerFails(status); why != "" {
			return fmt.Sprintf("pod %s: container %s %s", pod.Name, status.Name, why)
		}
	}
	if event := w.Warnings[pod.UID]; event != "" {
		return fmt.Sprintf("pod %s: %s", pod.Name, event)
	}
	return ""
}

func whyContainerFails(status corev1.ContainerStatus) string {
	waiting, last := status.State.Waiting, cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated)
	switch {
	case waiting != nil && waiting.Reason == "CrashLoopBackOff" && last != nil:
		return Exited(last) + " and is in CrashLoopBackOff"
	case waiting != nil && waiting.Reason != "ContainerCreating" && waiting.Reason != "PodInitializing":
		return fmt.Sprintf("cannot start (%s): %s", waiting.Reason, waiting.Message)
	case last != nil && last.ExitCode != 0 && (!status.Ready || status.State.Running == nil):
		return Exited(last)
	}
	return ""
}

// Explained adds the cause, if there is one, to a statement.
func Explained(statement, cause string) string {
	if cause == "" {
		return statement
	}
	return statement + ": " + cause
}
