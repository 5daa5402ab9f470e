package steps

import (
	"fmt"
	"time"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// Approve records an approval on the revision, or says why there is nothing to approve.
// An approval that is on record already changes nothing, so a repeated request never reaches the next step.
func Approve(r *revision.Revision, request appsv1.DeploymentApproval, user string, now time.Time) error {
	p := Of(r)
	step, atStep := p.Current()
	approval := revision.Approval{By: user, At: now, AllSteps: request.AllSteps}
	if atStep {
		approval.Step = p.Step.Number
	}
	approval.Overrules = p.HeldBy() != "" && (atStep || p.Stage == StagePreflight)

	switch {
	case !r.Phase().Active():
		return fmt.Errorf("%s is already %s", r.Name, r.Phase())
	case r.Cancelled():
		return fmt.Errorf("%s was cancelled", r.Name)
	case r.Phase() == revision.New:
		return fmt.Errorf("the rollout of %s has not started", r.Name)
	case request.Step != 0 && int(request.Step) != approval.Step:
		return fmt.Errorf("%s is not at step %d", r.Name, request.Step)
	case !request.AllSteps && p.Overruled(), request.AllSteps && Skipped(p.State, len(p.Plan.Steps)+1):
		return nil
	case approval.Overrules, request.AllSteps && Remain(p.State):
	case p.HeldBy() != "":
		return fmt.Errorf("%s is held by what no approval can overrule: %s", r.Name, p.HeldBy())
	case p.Gate != nil:
		return fmt.Errorf("%s waits at a gate of %s, which 'kubectl dc resume' approves", r.Name, extension.PauseAtAnnotation)
	case !Remain(p.State):
		return fmt.Errorf("%s has no step left to approve", r.Name)
	case !atStep:
		return fmt.Errorf("%s has yet to come to a step", r.Name)
	case !step.Approve:
		return fmt.Errorf("step %d of %s needs no approval; --all-steps skips it and all that follow", approval.Step, r.Name)
	case Approved(p.State, approval.Step):
		return nil
	}
	if p.Approve(approval); atStep {
		p.Step.AwaitsApproval = false
	}
	p.Append(revision.LogEntry{At: now, Text: "--> " + DescribeApproval(approval)})
	r.SetState(p.State)
	return nil
}

// DescribeApproval says who approved what.
func DescribeApproval(approval revision.Approval) string {
	switch {
	case approval.AllSteps:
		return fmt.Sprintf("%s skipped the steps from %d on", approval.By, max(approval.Step, 1))
	case approval.Step == 0:
		return approval.By + " overruled the preflight"
	case approval.Overrules:
		return fmt.Sprintf("%s overruled the failure of step %d", approval.By, approval.Step)
	}
	return fmt.Sprintf("%s approved step %d", approval.By, approval.Step)
}
