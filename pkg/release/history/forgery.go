package history

import (
	"slices"

	"k8s.io/utils/ptr"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/steps"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// Forgery is a revision whose annotations claim what the history does not bear out.
type Forgery struct {
	Revision *revision.Revision
	Entry    *Entry
	Kind     ForgeryKind
	// Step is the first step whose approval it lacks, or 0 if it should not have started.
	Step int
}

// ForgeryKind says which annotation is wrong.
type ForgeryKind int

// From the most to the least severe.
const (
	// ForgedConfig is an edit to the encoded config, which holds the plan.
	ForgedConfig ForgeryKind = iota
	// ForgedPhase is a revision that would serve.
	ForgedPhase
	// ForgedPosition is a rollout that is past a step whose approval it lacks.
	ForgedPosition
	// ForgedApproval is an approval that nobody gave.
	ForgedApproval
)

// Vouches is a cheap test that reads only the config. If it is true, no revision up to this number is a forgery.
func Vouches(config *appsv1.DeploymentConfig, number int64) bool {
	if !Kept(config) {
		return !seenWaiting(config)
	}
	serving := stored(config).lastCompleted()
	return serving != nil && serving.Revision >= number
}

// seenWaiting is all that the server knows of a rollout that release 0.2 started, beside what its revision says.
func seenWaiting(config *appsv1.DeploymentConfig) bool {
	return config.Status.Condition(appsv1.DeploymentReconciling).Reason == appsv1.ReasonAwaitingApproval
}

// FindForgery returns the first forgery among the revisions that are newer than the one that serves, or nil.
// Nothing may be planned from such a revision.
func FindForgery(config *appsv1.DeploymentConfig, revisions revision.List) *Forgery {
	if newest := revisions.Newest(); newest == nil || Vouches(config, newest.Number) {
		return nil
	}
	h := Of(config, revisions)
	for _, r := range slices.Backward(revisions) {
		entry := h.Get(r.Number)
		if entry == nil || entry.Completed {
			break
		}
		if forgery := entry.forgeryIn(r); forgery != nil {
			return forgery
		}
	}
	return nil
}

func (e *Entry) forgeryIn(r *revision.Revision) *Forgery {
	phase := r.Phase()
	serves := phase == revision.Complete || phase == revision.Unknown && r.Size() > 0
	if !serves && !phase.Active() {
		return nil
	}
	found := func(kind ForgeryKind, step int) *Forgery { return &Forgery{r, e, kind, step} }
	if e.gated() && e.Digest != r.ConfigDigest() {
		return found(ForgedConfig, 0)
	}
	progress, plan := steps.Of(r), steps.PlanOf(r)
	step, due := e.Due(plan)
	if _, opens := plan.Opening(); opens && step == 1 && e.AdoptedAt == 0 {
		step = 0
	}
	switch {
	case due && serves:
		return found(ForgedPhase, step)
	case !phase.Started():
	case due && (step == 0 || progress.Stage != "" && isPast(progress, step)):
		return found(ForgedPosition, step)
	case slices.ContainsFunc(progress.Approvals, func(claimed revision.Approval) bool { return !slices.ContainsFunc(e.Valid(), claimed.Equal) }):
		return found(ForgedApproval, step)
	}
	return nil
}

// isPast reports whether a state asks for more pods or traffic than this step gives.
func isPast(progress steps.Progress, step int) bool {
	asked := ptr.Deref(progress.Traffic, revision.Traffic{})
	return !steps.Remain(progress.State) || progress.Done() >= step || progress.Gate != nil ||
		asked.Promoted || asked.HandBack || ptr.Deref(asked.Asked, 0) > ptr.Deref(progress.Plan.Steps[step-1].Traffic, 0)
}
