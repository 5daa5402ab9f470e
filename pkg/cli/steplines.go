package cli

import (
	"cmp"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/dc-apiserver/dc-apiserver/pkg/release/steps"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/status"
)

var verdictMarks = map[revision.CheckOutcome]span{revision.CheckPassed: {green, "✓"}, revision.CheckFailed: {red, "✗"}}

var stepMarks = map[status.StepPhase]span{
	status.StepWaiting: {faint, "·"}, status.StepCurrent: {yellow, "▸"}, status.StepDone: {green, "✓"}, status.StepFailed: {red, "✗"},
}

// stepLines shows each step of the target's release plan, and under the current one each check's last value.
// left is what remains of that step's wait, and is left out if it is zero.
func stepLines(m moment, left time.Duration) (lines [][]span) {
	if m.target == nil {
		return nil
	}
	progress := m.progress()
	if progress.Stage == steps.StageFinalChecks && progress.Step != nil {
		return checkLines(progress)
	}
	for _, step := range status.Steps(m.target, progress, int(m.config.Spec.Replicas)) {
		mark, current := stepMarks[step.Phase], progress.Step != nil && progress.Step.Number == step.Number
		text := fmt.Sprintf(" step %d: %s", step.Number, step.Asks)
		if current && left > 0 && m.target.Phase().Active() {
			text += "; " + duration.HumanDuration(left.Round(time.Second)) + " left"
		}
		for _, approval := range step.Approvals {
			text += "; " + steps.DescribeApproval(approval)
		}
		if lines = append(lines, []span{{mark.color, "  " + mark.text}, {normal, text}}); current {
			lines = append(lines, checkLines(progress)...)
		}
	}
	return lines
}

func checkLines(progress steps.Progress) (lines [][]span) {
	for _, check := range progress.Plan.ChecksAt(progress.Step.Number) {
		verdict := progress.Step.Verdict(check.Name)
		mark := cmp.Or(verdictMarks[verdict.Outcome], span{yellow, "·"})
		lines = append(lines, []span{{mark.color, "    " + mark.text}, {normal, " " + steps.DescribeVerdict(verdict)}})
	}
	return lines
}

func (m moment) timeLeft() time.Duration {
	if m.target == nil {
		return 0
	}
	return steps.Of(m.target).TimeLeft(time.Now())
}
