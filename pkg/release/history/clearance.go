package history

import (
	"cmp"
	"time"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/release"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/policy"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/steps"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// Counts reports whether it is an approval of the present attempt. An override is one only if it skips steps.
func (a Approval) Counts() bool { return !a.Expired && (!a.Override || a.AllSteps) }

// Valid returns the approvals that count, as the revision's state holds them.
func (e *Entry) Valid() (valid []revision.Approval) {
	for _, approval := range e.Approvals {
		if approval.Counts() {
			valid = append(valid, approval.Approval)
		}
	}
	return valid
}

// Due returns the first step whose approval the rollout lacks. Step 0 is the one that AsksOnce gives the reason for, or the clearance by its policies.
func (e *Entry) Due(plan *release.Plan) (step int, due bool) {
	if e.asksOnce() || e.awaitsPolicies() {
		return 0, true
	}
	return e.dueInPlan(plan)
}

func (e *Entry) asksOnce() bool { return e.AsksOnce != "" && len(e.Valid()) == 0 && e.AdoptedAt == 0 }

func (e *Entry) dueInPlan(plan *release.Plan) (step int, due bool) {
	valid := e.Valid()
	for i, step := range plan.Steps {
		if number := i + 1; step.Approve && !e.SkipsSteps() && number >= e.AdoptedAt && !steps.Approved(valid, number) && !steps.Skipped(valid, number) {
			return number, true
		}
	}
	return 0, false
}

// gated reports whether the rollout needs any approval. It does not read the revision.
func (e *Entry) gated() bool {
	return e.AsksOnce != "" || e.Guard != nil && !e.SkipsSteps() || len(e.Policies.Names) > 0
}

// cleared reports whether the revision has all the approvals that it needs.
func (e *Entry) cleared(r *revision.Revision) bool {
	if !e.gated() {
		return true
	}
	_, due := e.Due(steps.PlanOf(r))
	return !due && e.Digest == r.ConfigDigest()
}

// LacksApproval reports whether the revision has not completed, and lacks an approval that it needs or has steps that a policy requires.
func (h History) LacksApproval(r *revision.Revision) bool {
	entry := h.Get(r.Number)
	return entry != nil && !entry.Completed && (entry.Required || !entry.cleared(r))
}

// Progress is steps.Of with the approvals of the history, which the revision gets a moment later.
func (h History) Progress(r *revision.Revision) steps.Progress {
	progress := steps.Of(r)
	if entry := h.Get(r.Number); entry != nil && r.Phase().Started() {
		progress.Approvals = entry.Valid()
		if step := progress.Step; step != nil && (steps.Approved(progress.Approvals, step.Number) || progress.Overruled()) {
			step.AwaitsApproval = false
		}
	}
	return progress
}

// Wait is what keeps a New revision from starting. The zero value is nothing.
type Wait struct {
	// Until is the end of a first step without pods, if that is still to come.
	Until time.Time
	// Approval says why it needs one.
	Approval string
	// AllSteps says that the steps cannot be taken, so that this one approval stands for them all.
	AllSteps bool
	// Unsaved says that the config controller has yet to store the history of this attempt.
	Unsaved bool
	// Policy is what the ReleasePolicies wait for, apart from approvals.
	Policy policy.Hold
}

// Holds reports whether the revision has to stay New.
func (w Wait) Holds() bool { return w != Wait{} }

// AwaitsApproval reports whether only a person is missing.
func (w Wait) AwaitsApproval() bool {
	return w.Approval != "" && w.Until.IsZero() && !w.Unsaved && w.Policy == policy.Hold{}
}

// WaitOf says what a revision waits for before it starts. It is the zero value unless the revision is New.
func (h History) WaitOf(config *appsv1.DeploymentConfig, revisions revision.List, r *revision.Revision, policies policy.Set, now time.Time) (wait Wait) {
	entry := h.Get(r.Number)
	if entry == nil || r.Phase() != revision.New {
		return Wait{}
	}
	plan := steps.PlanOf(r)
	opening, opens := plan.Opening()
	if wait.Unsaved = entry.unsaved && Kept(config); entry.waitsForTime(plan) && Kept(config) {
		if end := entry.Since.Add(opening.For); entry.Since.IsZero() {
			wait.Unsaved = true
		} else if end.After(now) {
			wait.Until = end
		}
	}
	step, due := entry.dueInPlan(plan)
	switch why := whyNoSteps(config, revisions, r); {
	case due && why != "" && !entry.Required && (!opens || len(plan.Steps) > 1):
		wait.AllSteps, wait.Approval = true, why+", so one approval stands for all its steps"
	case opens && step == 1:
		wait.Approval = "its first step asks for that"
	case entry.asksOnce():
		wait.Approval = entry.AsksOnce
	}
	hold, lacking := h.policyWait(config, entry, r, policies, now)
	wait.Policy, wait.Approval = hold, cmp.Or(lacking, wait.Approval)
	wait.Unsaved = wait.Unsaved || entry.awaitsPolicies() && lacking == "" && hold == policy.Hold{}
	return wait
}

// whyNoSteps says why the planner cannot take a revision through steps with pods, or returns "".
func whyNoSteps(config *appsv1.DeploymentConfig, revisions revision.List, r *revision.Revision) string {
	switch {
	case config.Spec.Replicas == 0:
		return "it has no replicas"
	case revisions.Serving() == nil:
		return "no revision serves"
	case r.Ignored():
		return "another program rolls it out"
	}
	return ""
}

func (e *Entry) waitsForTime(plan *release.Plan) bool {
	opening, opens := plan.Opening()
	return opens && opening.For > 0 && !e.SkipsSteps() && !steps.Skipped(e.Valid(), 1)
}

// StartClock begins the time of a first step without pods, if the newest revision waits at one.
func (h History) StartClock(newest *revision.Revision, now time.Time) {
	if newest == nil || newest.Phase() != revision.New {
		return
	}
	if entry := h.Get(newest.Number); entry != nil && entry.Since.IsZero() && entry.waitsForTime(steps.PlanOf(newest)) {
		entry.Since = after(newest, now)
	}
}

// after returns now, or a time just after the revision's last attempt if the clock of another replica is ahead.
func after(r *revision.Revision, now time.Time) time.Time {
	if state, _ := r.State(); !now.After(state.EndedAt) && state.EndedAt.Sub(now) < time.Minute {
		return state.EndedAt.Add(time.Nanosecond)
	}
	return now
}
