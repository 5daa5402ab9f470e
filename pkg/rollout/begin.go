package rollout

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// begin starts a New revision afresh, whatever an earlier try left on it.
func (r *run) begin() {
	if awaitsOutcome(r.others) || r.followScale() || r.in.Crowded || r.in.Config.Spec.Paused || r.target.Ignored() || len(leftovers(r.in)) > 0 {
		return
	}
	first := r.in.Revisions.Serving() == nil
	r.stages = stagesOf(r.strategy, first)
	r.state = revision.State{
		Stage: r.stages[0].name, First: first, StartedAt: r.in.Now, ProgressAt: r.in.Now, Best: r.marks(),
	}
	if _, triedBefore := r.stored.Annotations[revision.StateAnnotation]; triedBefore {
		r.event(corev1.EventTypeNormal, "RolloutRetried", "Started the rollout of %s again", r.target.Name)
	} else {
		r.target.StopTrackingFields()
	}
	r.target.Uncancel()
	r.target.ForgetDeployer()
	r.log("--> Rolling out %s with %s", r.target.Name, pods(r.replicas))
	if r.inPod() {
		r.target.SetPhase(revision.Pending)
		return
	}
	r.target.SetPhase(revision.Running)
	r.tryFirstStep()
}

// tryFirstStep saves a write by taking the first step along with the start, if that step touches no other
// revision: only a write of this one can show that it was not cancelled meanwhile.
func (r *run) tryFirstStep() {
	ahead := *r
	ahead.target, ahead.state.Log = r.target.Copy(), slices.Clone(r.state.Log)
	if ahead.drive(); len(resize(ahead.others, ahead.fleet.from)) == 0 && ahead.target.Phase().Active() {
		*r = ahead
	}
}
