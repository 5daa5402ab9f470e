package rollout

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/dc-apiserver/dc-apiserver/pkg/release"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/steps"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// unreadyLimit is how long a pod that was available may be unready. It is also how long the pods of a held step must be well.
const unreadyLimit = 30 * time.Second

// judgePods is the built-in check, and returns its failure.
func judgePods(f *facts, d *draft) string {
	progress := d.state.Step
	verdict, unready := progress.Verdict(release.PodsCheck), longUnready(f, d)
	restarts, lastRestart := restartsOf(f)
	switch wellFor := f.Now.Sub(verdict.At); {
	case restarts > d.state.Restarts:
		verdict = verdict.Next(revision.CheckFailed, lastRestart, f.Now)
		progress.Record(verdict)
	case verdict.Outcome != revision.CheckFailed && unready != "":
		verdict = verdict.Next(revision.CheckFailed, unready, f.Now)
		progress.Record(verdict)
	case verdict.Outcome != revision.CheckFailed:
	case wellFor < unreadyLimit:
		d.requeueAfter(unreadyLimit - wellFor)
	case len(judgedPods(f, func(pod *corev1.Pod) bool { return !revision.PodReady(pod) })) == 0:
		verdict = verdict.Next(revision.CheckPassed, "", f.Now)
		progress.Record(verdict)
	}
	if d.state.Restarts = restarts; verdict.Outcome == revision.CheckFailed {
		return steps.DescribeVerdict(verdict)
	}
	return ""
}

// judgedPods picks among the target's pods that are neither deleted nor evicted.
func judgedPods(f *facts, chosen func(*corev1.Pod) bool) (found []*corev1.Pod) {
	for _, pod := range f.Pods {
		disrupted := revision.PodCondition(pod, corev1.DisruptionTarget).Status == corev1.ConditionTrue
		if f.target.Runs(pod) && pod.DeletionTimestamp == nil && !revision.PodEnded(pod) && !disrupted && chosen(pod) {
			found = append(found, pod)
		}
	}
	return found
}

// restartsOf counts the restarts of the target's containers, and describes the latest.
func restartsOf(f *facts) (count int32, latest string) {
	var latestAt time.Time
	for _, pod := range judgedPods(f, func(*corev1.Pod) bool { return true }) {
		for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
			count += status.RestartCount
			ended := status.LastTerminationState.Terminated
			if at := ptr.Deref(ended, corev1.ContainerStateTerminated{}).FinishedAt.Time; status.RestartCount > 0 && !at.Before(latestAt) {
				if latestAt, latest = at, fmt.Sprintf("pod %s: container %s has restarted", pod.Name, status.Name); ended != nil {
					latest += " after it " + exited(ended)
				}
			}
		}
	}
	return count, latest
}

func longUnready(f *facts, d *draft) string {
	for _, pod := range judgedPods(f, noLongerReady) {
		left := revision.PodCondition(pod, corev1.PodReady).LastTransitionTime.Add(unreadyLimit).Sub(f.Now)
		if left <= 0 {
			return fmt.Sprintf("pod %s was ready, and has not been for %s", pod.Name, unreadyLimit)
		}
		d.requeueAfter(left)
	}
	return ""
}

// noLongerReady relies on this: the Ready condition of a pod that has never been ready dates from before its containers started.
func noLongerReady(pod *corev1.Pod) bool {
	ready := revision.PodCondition(pod, corev1.PodReady)
	return pod.Status.Phase == corev1.PodRunning && ready.Status == corev1.ConditionFalse && !ready.LastTransitionTime.IsZero() &&
		!slices.ContainsFunc(pod.Status.ContainerStatuses, func(status corev1.ContainerStatus) bool {
			return status.State.Running == nil || !ready.LastTransitionTime.After(status.State.Running.StartedAt.Time)
		})
}
