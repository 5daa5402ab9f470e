package rollout

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/release/history"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout/diagnose"
)

// WaitsFor says what an unfinished rollout waits for, or "" if nothing is known to hold it up.
func WaitsFor(in Input, target *revision.Revision) string {
	own := ownWait(in, target)
	if hold := in.PolicyHold(); target == in.Revisions.Newest() && hold.Reason != "" {
		return revision.OneLine(strings.TrimSuffix(hold.Message+"; "+own, "; "))
	}
	return own
}

func ownWait(in Input, target *revision.Revision) string {
	if wait := in.WaitBeforeStart(); target == in.Revisions.Newest() && (wait.Approval != "" || !wait.Until.IsZero()) {
		return describeWait(wait, target)
	}
	if target.Ignored() {
		return "the annotation " + revision.IgnoreAnnotation + " keeps it from being rolled out"
	}
	if target.Phase() == revision.New {
		if waitsFor := trafficReturn(in); waitsFor != "" {
			return waitsFor
		}
		if left := helpersInTheWay(in, target); len(left) > 0 {
			return fmt.Sprintf("pod %s of an earlier rollout has yet to stop", left[0].Name)
		}
		return ""
	}
	stages, state := storedStages(target)
	return revision.OneLine(waitsFor(in, target, stages, state))
}

func describeWait(wait history.Wait, target *revision.Revision) string {
	if !wait.Until.IsZero() {
		return "it is at step 1, and does not start until " + wait.Until.UTC().Format(time.RFC3339)
	}
	return fmt.Sprintf("it waits for 'kubectl dc approve %s' before it starts, because %s", target.ConfigName, wait.Approval)
}

func waitsFor(in Input, target *revision.Revision, stages []stage, state revision.State) string {
	if state.Refusal != "" {
		return state.Refusal
	}
	if awaitsReplicas(in, state) {
		return "it was scaled to zero, which proves nothing, and goes on when it has replicas again"
	}
	if asked := state.Traffic; asked != nil && asked.RouteCheck == revision.RouteCheckAsked {
		return diagnose.Explained("it starts once its route can be steered", asked.WaitsFor)
	}
	if pod := in.helper(target, target.DeployerPodName()); pod != nil && pod.Status.Phase == corev1.PodPending {
		if why := in.Diagnosis().WhyPodFails(pod); why != "" {
			return why
		}
	}
	return cmp.Or(currentStage(stages, state).waitsFor(in, target, state), in.Diagnosis().WhyUnavailable(target))
}
