package rollout

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/release"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/history"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/policy"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/steps"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// History is the config's history, brought up to date with its revisions.
func (in Input) History() history.History { return history.Of(in.Config, in.Revisions) }

// WaitBeforeStart says what keeps the newest revision New.
func (in Input) WaitBeforeStart() history.Wait {
	newest := in.Revisions.Newest()
	if newest == nil || newest.Phase() != revision.New {
		return history.Wait{}
	}
	return in.History().WaitOf(in.Config, in.Revisions, newest, in.Policies, in.Now)
}

// PolicyHold is the freeze or the fault of a policy for which the newest revision waits: before its start, at a step, or at a gate.
func (in Input) PolicyHold() policy.Hold {
	newest := in.Revisions.Newest()
	if newest == nil || !newest.Phase().Started() {
		return in.WaitBeforeStart().Policy
	}
	if state, _ := newest.State(); len(in.Policies) == 0 || state.Gate == nil && (!state.Step.Reached() || !steps.Remain(state)) {
		return policy.Hold{}
	}
	return new(entryOf(in, newest)).PolicyHold(in.Policies, in.Now)
}

// heldByPolicy reports whether the rollout may not go on to its next step.
func heldByPolicy(o *observed, d *draft) bool {
	hold := o.entry.PolicyHold(o.Policies, o.Now)
	d.requeueAfter(hold.Until.Sub(o.Now))
	return hold.Reason != ""
}

// Forged reports whether a revision claims an approval that it lacks. Only Plan may act then, and it puts the revision right.
func (in Input) Forged() bool { return history.FindForgery(in.Config, in.Revisions) != nil }

// waitBeforeStart plans as if the New revision did not exist, since it may wait for days: the serving revision
// follows spec.replicas, and replaces the pods of a superseded rollout.
func waitBeforeStart(in Input, target *revision.Revision, wait history.Wait) Result {
	result, _ := runPass(loadSteadyState(in), restoreStage{}.advance)
	// Recovery takes the config's replicas from this annotation.
	if replicas := int(in.Config.Spec.Replicas); target.Desired() != replicas && len(result.Actions) == 0 {
		target = target.Copy()
		target.SetDesired(replicas)
		result.add(UpdateRevision{target})
	}
	result.requeueAfter(wait.Until.Sub(in.Now))
	result.requeueAfter(wait.Policy.Until.Sub(in.Now))
	return result
}

// takeApprovals copies new approvals from the history to the state, where the stages and a deployer pod read them.
// One that skips steps waits for the end of a freeze, since a deployer pod would act on it.
func takeApprovals(o *observed, d *draft) outcome {
	if o.deployer != nil {
		return proceed
	}
	for _, approval := range o.entry.Approvals {
		if !approval.Counts() || slices.ContainsFunc(d.state.Approvals, approval.Equal) || approval.AllSteps && heldByPolicy(o, d) {
			continue
		}
		d.state.Approvals = append(d.state.Approvals, approval.Approval)
		d.log("--> %s", approval)
	}
	return proceed
}

// undoForgery takes a revision back to the first step whose approval it lacks. If there is no such place, it fails the revision.
func undoForgery(in Input, forgery *history.Forgery) []Action {
	r := forgery.Revision.Copy()
	state, unreadable := r.State()
	hasServing := slices.ContainsFunc(in.Revisions, func(old *revision.Revision) bool { return old.Number < r.Number && old.Phase() == revision.Complete })
	switch {
	case forgery.Kind == history.ForgedConfig:
		return failUnreadable(in, r, fmt.Errorf("the annotation %s of %s was edited, and it holds the release plan", revision.EncodedConfigAnnotation, r.Name))
	case forgery.Kind == history.ForgedApproval:
		state.Approvals = forgery.Entry.Valid()
	case forgery.Kind == history.ForgedPhase && (r.Number < in.Revisions.Newest().Number || state.Failure != "" || r.Cancelled()):
		return failUnreadable(in, r, fmt.Errorf("%s was marked as complete without the approval that it needs", r.Name))
	case forgery.Step == 0 || unreadable != nil || !hasServing || r.Ignored():
		r.SetPhase(revision.New)
		state = revision.State{Requests: revision.Requests{Traffic: state.Traffic}} // It may still have to hand back the traffic.
	case forgery.Kind == history.ForgedPhase:
		r.SetPhase(revision.Running) // The next pass looks at its position.
		state.EndedAt = time.Time{}
	default:
		state = rewound(state, steps.PlanOf(r), forgery.Step, in.Now)
		state.Approvals = forgery.Entry.Valid()
	}
	const message = "%s claimed an approval that the config's history does not have, and has to wait for it"
	state.Append(revision.LogEntry{At: in.Now, Text: "--> " + fmt.Sprintf(message, r.Name)})
	r.SetState(state)
	return []Action{UpdateRevision{r}, Event{corev1.EventTypeWarning, "ApprovalForged", fmt.Sprintf(message, r.Name)}}
}

// rewound returns the state of a rollout that is about to take this step.
func rewound(state revision.State, plan *release.Plan, step int, now time.Time) revision.State {
	next := revision.State{
		Start:         revision.Start{StartedAt: now, Options: revision.Options{Steps: true, Holds: plan.Holds}, HookSidecars: state.HookSidecars},
		Position:      revision.Position{Stage: steps.StageName(step), Restarts: state.Restarts},
		Clocks:        revision.Clocks{ProgressAt: now},
		DeployerClaim: state.DeployerClaim,
		Log:           state.Log,
	}
	if state.Traffic.Steers() {
		next.Traffic = &revision.Traffic{Asked: new(0), UsesGate: state.Traffic.UsesGate, Host: state.Traffic.Host, Steered: state.Traffic.Steered, SteeredAt: state.Traffic.SteeredAt}
	}
	return next
}

// requireApprovals fails a rollout whose script has ended with success, but has left out an approval or the final checks.
func requireApprovals(o *observed) outcome {
	const advice = "a script has to call openshift-deploy, which takes the steps"
	if step, due := o.entry.Due(o.plan); due {
		return failed("the deployer ended before step %d was approved; %s", step, advice)
	}
	if indexOfStage(o.stages, o.stored.Stage) <= indexOfStage(o.stages, steps.StageFinalChecks) && !steps.Skipped(o.stored.Approvals, len(o.plan.Steps)+1) {
		return failed("the deployer ended before the final checks; %s", advice)
	}
	return proceed
}
