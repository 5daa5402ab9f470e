package rollout

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout/diagnose"
)

// cancelStaleRollouts fails the unfinished revisions that are cancelled or superseded, before any other starts.
// It also undoes a cancellation that came after success.
func cancelStaleRollouts(in Input) []Action {
	var actions []Action
	for _, r := range in.Revisions {
		switch {
		case r.Phase() == revision.Complete && r.Cancelled():
			r = r.Copy()
			r.Uncancel()
			actions = append(actions, UpdateRevision{r}, cancelledTooLate(r))
		case !r.Phase().Active() || deployerSucceeded(in, r):
		case r.Cancelled() && r.Reason() != revision.ReasonSuperseded:
			actions = append(actions, cancel(in, r, revision.ReasonCancelled)...)
		case r.Cancelled() || r != in.Revisions.Newest():
			actions = append(actions, cancel(in, r, revision.ReasonSuperseded)...)
		}
	}
	return actions
}

// deployerSucceeded reports whether MirrorDeployer is about to complete the revision.
func deployerSucceeded(in Input, r *revision.Revision) bool {
	pod := in.helper(r, r.DeployerPodName())
	if pod == nil || pod.Status.Phase != corev1.PodSucceeded || diagnose.Interrupted(pod) || r.Phase() == revision.New || r.Ignored() {
		return false
	}
	o, err := loadRollout(in, r)
	return err == nil && o.usesDeployerPod()
}

// awaitsDeployerOutcome reports whether one of these older revisions is about to become the serving one.
// After cancelStaleRollouts, an older revision is active only if its deployer pod has just succeeded.
func awaitsDeployerOutcome(older revision.List) bool {
	return slices.ContainsFunc(older, func(r *revision.Revision) bool { return r.Phase().Started() })
}

func cancel(in Input, r *revision.Revision, reason string) []Action {
	r = asFailed(in, r, "--> Cancelled: "+reason, "")
	r.Cancel(reason)
	return []Action{UpdateRevision{r}, Event{corev1.EventTypeNormal, "RolloutCancelled", fmt.Sprintf("Cancelled the rollout of %s: %s", r.Name, reason)}}
}

func cancelledTooLate(r *revision.Revision) Event {
	return Event{corev1.EventTypeWarning, "FailedCancellation", r.Name + " succeeded before it could be cancelled"}
}

// failUnreadable fails a rollout whose annotations cannot be read. To start it again could repeat a hook.
func failUnreadable(in Input, r *revision.Revision, damage error) []Action {
	cause := revision.OneLine(damage.Error())
	r = asFailed(in, r, "--> Failed: "+cause, cause)
	r.SetReason(cause)
	return []Action{UpdateRevision{r}, Event{corev1.EventTypeWarning, "RolloutFailed", fmt.Sprintf("The rollout of %s failed: %s", r.Name, cause)}}
}

// asFailed returns the revision as Failed, with a last line in its log.
func asFailed(in Input, r *revision.Revision, line, failure string) *revision.Revision {
	state, err := r.State()
	if err != nil || r.Phase() == revision.New {
		state = revision.State{Requests: revision.Requests{Traffic: state.Traffic}} // An earlier attempt may still have to hand back the traffic.
	}
	state.EndedAt, state.Failure = in.Now, failure
	state.Append(revision.LogEntry{At: in.Now, Text: line})
	r = r.Copy()
	r.SetState(state)
	r.SetPhase(revision.Failed)
	return r
}
