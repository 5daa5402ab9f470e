package cli

import (
	"cmp"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/dc-apiserver/dc-apiserver/pkg/release/steps"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/traffic"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

var verdictMarks = map[revision.CheckOutcome]span{revision.CheckPassed: {green, "✓"}, revision.CheckFailed: {red, "✗"}}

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
	if !progress.Options.Steps {
		return nil
	}
	for i, step := range progress.Plan.Steps {
		mark, current := span{faint, "·"}, progress.Step != nil && progress.Step.Number == i+1
		switch {
		case i < progress.Done():
			mark = span{green, "✓"}
		case current && (!m.target.Phase().Active() || progress.Step.Failure != ""):
			mark = span{red, "✗"}
		case current:
			mark = span{yellow, "▸"}
		}
		text := fmt.Sprintf(" step %d: %s", i+1, steps.Describe(step, int(m.config.Spec.Replicas)))
		if current && left > 0 && m.target.Phase().Active() {
			text += "; " + duration.HumanDuration(left.Round(time.Second)) + " left"
		}
		for _, approval := range progress.Approvals {
			if approval.Step == i+1 {
				text += "; " + steps.DescribeApproval(approval)
			}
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

// trafficOf is a revision's percentage of the requests, while a rollout steers them.
func (m moment) trafficOf(r *revision.Revision) (percent int, steered bool) {
	steerer := traffic.Steerer(m.revisions)
	if steerer == nil || steerer.Traffic().Steered == nil {
		return 0, false
	}
	switch share := *steerer.Traffic().Steered; r {
	case steerer:
		return share, true
	case m.revisions.Serving():
		return 100 - share, true
	}
	return 0, true
}
