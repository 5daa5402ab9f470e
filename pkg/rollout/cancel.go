package rollout

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// cancelStaleRollouts fails the unfinished revisions that are cancelled or superseded, before any other starts.
// It also undoes a cancellation that came after success.
func cancelStaleRollouts(in Input) []Step {
	var steps []Step
	for _, r := range in.Revisions {
		switch {
		case r.Phase() == revision.Complete && r.Cancelled():
			r = r.Copy()
			r.Uncancel()
			steps = append(steps, UpdateRevision{r}, cancelledTooLate(r))
		case !r.Phase().Active() || deployerSucceeded(in, r):
		case r.Cancelled() && r.Reason() != revision.ReasonSuperseded:
			steps = append(steps, cancel(in, r, revision.ReasonCancelled)...)
		case r.Cancelled() || r != in.Revisions.Newest():
			steps = append(steps, cancel(in, r, revision.ReasonSuperseded)...)
		}
	}
	return steps
}

// deployerSucceeded reports whether MirrorDeployer is about to complete the revision.
func deployerSucceeded(in Input, r *revision.Revision) bool {
	pod := in.helper(r, r.DeployerPodName())
	if pod == nil || pod.Status.Phase != corev1.PodSucceeded || interrupted(pod) || r.Phase() == revision.New || r.Ignored() {
		return false
	}
	f, err := loadRollout(in, r)
	return err == nil && f.usesDeployerPod()
}

// awaitsDeployerOutcome reports whether one of these older revisions is about to become the serving one.
// After cancelStaleRollouts, one is still active only while the success of its deployer pod is being recorded.
func awaitsDeployerOutcome(older revision.List) bool {
	return slices.ContainsFunc(older, func(r *revision.Revision) bool { return r.Phase().Active() })
}

func cancel(in Input, r *revision.Revision, reason string) []Step {
	r = asFailed(in, r, "--> Cancelled: "+reason, "")
	r.Cancel(reason)
	return []Step{UpdateRevision{r}, Event{corev1.EventTypeNormal, "RolloutCancelled", fmt.Sprintf("Cancelled the rollout of %s: %s", r.Name, reason)}}
}

func cancelledTooLate(r *revision.Revision) Event {
	return Event{corev1.EventTypeWarning, "FailedCancellation", r.Name + " succeeded before it could be cancelled"}
}

// failUnreadable fails a rollout whose annotations cannot be read. To start it again could repeat a hook.
func failUnreadable(in Input, r *revision.Revision, damage error) []Step {
	cause := revision.OneLine(damage.Error())
	r = asFailed(in, r, "--> Failed: "+cause, cause)
	r.SetReason(cause)
	return []Step{UpdateRevision{r}, Event{corev1.EventTypeWarning, "RolloutFailed", fmt.Sprintf("The rollout of %s failed: %s", r.Name, cause)}}
}

// asFailed returns the revision as Failed, with a last line in its log.
func asFailed(in Input, r *revision.Revision, line, failure string) *revision.Revision {
	state, err := r.State()
	if err != nil || r.Phase() == revision.New {
		state = revision.State{Traffic: state.Traffic} // An earlier try may still have traffic to hand back.
	}
	state.EndedAt, state.Failure = in.Now, failure
	state.Append(revision.LogEntry{At: in.Now, Text: line})
	r = r.Copy()
	r.SetState(state)
	r.SetPhase(revision.Failed)
	return r
}
