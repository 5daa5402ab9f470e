package history

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/policy"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/steps"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// Request is a user's approval or rejection of the latest revision.
type Request struct {
	appsv1.DeploymentApproval
	User string
	Now  time.Time
	// Policies are those that select the config.
	Policies policy.Set
}

// Approve records an approval of the revision, or says why there is nothing to approve.
// An approval that is on record already changes nothing, so a repeated request never reaches the next step.
func (h History) Approve(config *appsv1.DeploymentConfig, revisions revision.List, r *revision.Revision, request Request) error {
	entry, at, err := h.addressed(config, revisions, r, request)
	if err != nil {
		return err
	}
	approval := revision.Approval{Step: at, By: userText(request.User), At: request.Now, AllSteps: request.AllSteps}
	if entry.Required && !entry.overridden() && (request.AllSteps || h.Progress(r).HeldBy() != "") {
		return fmt.Errorf("a ReleasePolicy requires the steps and checks of %s; only 'kubectl dc override' skips them", r.Name)
	}
	var needed bool
	if r.Phase() == revision.New {
		if counted, err := h.admitApprover(config, entry, approval.By, request.Policies); counted || err != nil {
			return err
		}
		wait := h.WaitOf(config, revisions, r, request.Policies, request.Now)
		approval.At, approval.AllSteps = after(r, request.Now), request.AllSteps || wait.AllSteps
		if needed = wait.Approval != "" || request.AllSteps && !wait.Until.IsZero(); !needed && len(entry.Valid()) == 0 {
			err = errors.New(strings.TrimSuffix(fmt.Sprintf("the rollout of %s has not started: %s", r.Name, wait.Policy.Message), ": "))
		}
	} else {
		needed, err = fitToProgress(&approval, h.Progress(r), r.Name)
	}
	if needed {
		entry.Approvals = append(entry.Approvals, Approval{Approval: approval, Reason: userText(request.Reason), BeforeStart: r.Phase() == revision.New})
	}
	return err
}

// fitToProgress completes the approval of a rollout that has started, and reports whether it is new.
func fitToProgress(approval *revision.Approval, p steps.Progress, name string) (needed bool, _ error) {
	step, atStep := p.Current()
	approval.Overrules = p.HeldBy() != "" && (atStep || p.Stage == steps.StagePreflight)
	switch {
	case !approval.AllSteps && p.Overruled(), approval.AllSteps && steps.Skipped(p.Approvals, len(p.Plan.Steps)+1):
		return false, nil
	case approval.Overrules, approval.AllSteps && (atStep || steps.Remain(p.State)):
		return true, nil
	case p.HeldBy() != "":
		return false, fmt.Errorf("%s is held by what no approval can overrule: %s", name, p.HeldBy())
	case p.Gate != nil:
		return false, fmt.Errorf("%s waits at a gate of %s, which 'kubectl dc resume' approves", name, extension.PauseAtAnnotation)
	case !steps.Remain(p.State):
		return false, fmt.Errorf("%s has no step left to approve", name)
	case !atStep:
		return false, fmt.Errorf("%s has yet to come to a step", name)
	case !step.Approve:
		return false, fmt.Errorf("step %d of %s needs no approval; --all-steps skips it and all that follow", approval.Step, name)
	}
	return !steps.Approved(p.Approvals, approval.Step), nil
}

// Reject records that the rollout is to end. It is refused once the rollout has all its approvals, unless it is held.
func (h History) Reject(config *appsv1.DeploymentConfig, revisions revision.List, r *revision.Revision, request Request) error {
	entry, _, err := h.addressed(config, revisions, r, request)
	if err != nil {
		return err
	}
	if entry.cleared(r) && h.Progress(r).HeldBy() == "" && h.WaitOf(config, revisions, r, request.Policies, request.Now).Approval == "" {
		return fmt.Errorf("%s needs no approval, so there is none to refuse; 'kubectl dc cancel' ends its rollout", r.Name)
	}
	h.End(r, Ending{By: request.User, At: request.Now, Reason: request.Reason, Rejected: true})
	return nil
}

// End records who is about to cancel the revision.
func (h History) End(r *revision.Revision, ending Ending) {
	if entry := h.Get(r.Number); entry != nil {
		ending.By, ending.Reason, ending.At = userText(ending.By), userText(ending.Reason), after(r, ending.At)
		entry.Ending = &ending
	}
}

// addressed returns the entry and the step that a request is about, if the rollout is still open to it.
func (h History) addressed(config *appsv1.DeploymentConfig, revisions revision.List, r *revision.Revision, request Request) (_ *Entry, step int, _ error) {
	progress := steps.Of(r)
	if _, atStep := progress.Current(); atStep {
		step = progress.Step.Number
	} else if _, opens := steps.PlanOf(r).Opening(); opens && r.Phase() == revision.New {
		step = 1
	}
	switch {
	case !r.Phase().Active():
		return nil, 0, fmt.Errorf("%s is already %s", r.Name, r.Phase())
	case r.Cancelled():
		return nil, 0, fmt.Errorf("%s was cancelled", r.Name)
	case h.Get(r.Number) == nil || FindForgery(config, revisions) != nil:
		return nil, 0, fmt.Errorf("the annotations of %s were edited, and the server has yet to put them right; try again", r.Name)
	case request.Step != 0 && int(request.Step) != step:
		return nil, 0, fmt.Errorf("%s is not at step %d", r.Name, request.Step)
	}
	return h.Get(r.Number), step, nil
}

// EndingOf returns who cancelled or rejected the revision, or nil if that is not known.
func (h History) EndingOf(r *revision.Revision) *Ending {
	entry := h.Get(r.Number)
	if entry == nil || !r.Cancelled() || r.Reason() == revision.ReasonSuperseded {
		return nil
	}
	return entry.Ending
}

func (e Ending) String() string {
	verb := "cancelled"
	if e.Rejected {
		verb = "rejected"
	}
	return WithReason(verb+" by "+e.By, e.Reason)
}

func (a Approval) String() string {
	if a.Override {
		return WithReason(a.By+" overrode the ReleasePolicies", a.Reason)
	}
	return WithReason(steps.DescribeApproval(a.Approval), a.Reason)
}

// WithReason adds a user's reason, if there is one, to what they did.
func WithReason(deed, reason string) string {
	if reason == "" {
		return deed
	}
	return fmt.Sprintf("%s (%s)", deed, reason)
}
