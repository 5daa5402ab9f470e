package steps

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/dc-apiserver/dc-apiserver/pkg/release"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// Describe says what a step asks for, such as "2 pods, 10% of the traffic, for 5m0s, approval".
func Describe(step release.Step, replicas int) string {
	parts := []string{fmt.Sprintf("%d of %d pods", step.Pods.Of(replicas), replicas)}
	if step.Traffic != nil {
		parts = append(parts, fmt.Sprintf("%d%% of the traffic", *step.Traffic))
	}
	if step.For > 0 {
		parts = append(parts, "for "+duration.HumanDuration(step.For))
	}
	if step.Approve {
		parts = append(parts, "approval")
	}
	return strings.Join(parts, ", ")
}

// DescribeVerdict names the check, its outcome and its value.
func DescribeVerdict(verdict revision.Verdict) string {
	text := "the check " + verdict.Check
	switch verdict.Outcome {
	case "":
		return text + " has yet to run"
	case revision.CheckNoData:
		text += " has no data"
	case revision.CheckError:
		text += " has an error"
	default:
		text += " " + string(verdict.Outcome)
	}
	return strings.TrimSuffix(text+": "+verdict.Detail, ": ")
}

// DescribeApproval says who approved what.
func DescribeApproval(approval revision.Approval) string {
	switch {
	case approval.AllSteps && approval.Step == 0:
		return approval.By + " approved the whole rollout"
	case approval.AllSteps:
		return fmt.Sprintf("%s skipped the steps from %d on", approval.By, approval.Step)
	case approval.Step == 0 && approval.Overrules:
		return approval.By + " overruled the preflight"
	case approval.Step == 0:
		return approval.By + " approved the start"
	case approval.Overrules:
		return fmt.Sprintf("%s overruled the failure of step %d", approval.By, approval.Step)
	}
	return fmt.Sprintf("%s approved step %d", approval.By, approval.Step)
}

// TimeLeft is what remains of the current step's `for`.
func (p Progress) TimeLeft(now time.Time) time.Duration {
	step, _ := p.Current()
	if !p.Step.Reached() {
		return step.For
	}
	return max(p.Step.ReachedAt.Add(step.For).Sub(now), 0)
}

// Done counts the steps that are over.
func (p Progress) Done() int {
	if !Remain(p.State) {
		return len(p.Plan.Steps)
	}
	number, _ := strconv.Atoi(strings.TrimPrefix(p.Stage, stagePrefix))
	return max(number-1, 0)
}
