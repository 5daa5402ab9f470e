package rollout

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/dc-apiserver/dc-apiserver/pkg/release/checks"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/steps"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout/diagnose"
)

// unreadyLimit is how long a pod that was ready may be unready. The pods of a held step must be healthy for as long.
const unreadyLimit = 30 * time.Second

// judgePods is the built-in check, and returns its failure.
func judgePods(o *observed, d *draft) string {
	progress := d.state.Step
	verdict, unready := progress.Verdict(checks.Pods), longUnready(o, d)
	restarts, lastRestart := restartsOf(o)
	switch wellFor := o.Now.Sub(verdict.At); {
	case restarts > d.state.Restarts:
		verdict = verdict.Next(revision.CheckFailed, lastRestart, o.Now)
		progress.Record(verdict)
	case verdict.Outcome != revision.CheckFailed && unready != "":
		verdict = verdict.Next(revision.CheckFailed, unready, o.Now)
		progress.Record(verdict)
	case verdict.Outcome != revision.CheckFailed:
	case wellFor < unreadyLimit:
		d.requeueAfter(unreadyLimit - wellFor)
	case len(judgedPods(o, func(pod *corev1.Pod) bool { return !revision.PodHealthy(pod) })) == 0:
		verdict = verdict.Next(revision.CheckPassed, "", o.Now)
		progress.Record(verdict)
	}
	if d.state.Restarts = restarts; verdict.Outcome == revision.CheckFailed {
		return steps.DescribeVerdict(verdict)
	}
	return ""
}

// judgedPods returns the target's chosen pods, except those that are deleted or evicted.
func judgedPods(o *observed, chosen func(*corev1.Pod) bool) (found []*corev1.Pod) {
	for _, pod := range o.Pods {
		disrupted := revision.PodCondition(pod, corev1.DisruptionTarget).Status == corev1.ConditionTrue
		if o.target.Runs(pod) && pod.DeletionTimestamp == nil && !revision.PodEnded(pod) && !disrupted && chosen(pod) {
			found = append(found, pod)
		}
	}
	return found
}

// restartsOf counts the restarts of the target's containers, and describes the latest.
func restartsOf(o *observed) (count int32, latest string) {
	var latestAt time.Time
	for _, pod := range judgedPods(o, func(*corev1.Pod) bool { return true }) {
		for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
			count += status.RestartCount
			ended := status.LastTerminationState.Terminated
			if at := ptr.Deref(ended, corev1.ContainerStateTerminated{}).FinishedAt.Time; status.RestartCount > 0 && !at.Before(latestAt) {
				if latestAt, latest = at, fmt.Sprintf("pod %s: container %s has restarted", pod.Name, status.Name); ended != nil {
					latest += " after it " + diagnose.Exited(ended)
				}
			}
		}
	}
	return count, latest
}

func longUnready(o *observed, d *draft) string {
	for _, pod := range judgedPods(o, diagnose.NoLongerReady) {
		left := revision.PodHealth(pod).LastTransitionTime.Add(unreadyLimit).Sub(o.Now)
		if left <= 0 {
			return fmt.Sprintf("pod %s was ready, and has not been for %s", pod.Name, unreadyLimit)
		}
		d.requeueAfter(left)
	}
	return ""
}
