package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/release"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/steps"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// judgeStep runs the checks of the step in hand, and ends it: with the next stage, a failure or a hold.
func judgeStep(f *facts, d *draft) outcome {
	s, atStep := currentStage(f.stages, d.state).(stepStage)
	progress := d.state.Step
	switch {
	case !atStep || progress == nil || f.driver != nil:
		return proceed
	case steps.Skipped(d.state, s.number) && !f.paused():
		return s.leave(f, d)
	case f.replicas == 0:
		// No pods prove nothing, so the step starts anew when there are some.
		if progress.Reached() {
			d.recordProgress()
		}
		*progress = revision.Step{Number: s.number, Failure: progress.Failure, Verdicts: progress.Verdicts}
	}
	before := progress.Verdicts
	failure := cmp.Or(judgePods(f, d), s.judgeChecks(f, d))
	if failure != "" && progress.Failure == "" {
		d.event(corev1.EventTypeWarning, "CheckFailed", "At %s of %s, %s", s, d.target.Name, failure)
	}
	if progress.Reached() {
		s.trackEnding(f, d, failure != "")
		failure = cmp.Or(failure, s.enforceStuckTimeout(f, d))
	}

	switch {
	case failure != "" && !d.state.Course.Holds:
		return failed("at %s, %s", s, failure)
	case failure != "":
		if progress.Failure == "" {
			announceHold(d, fmt.Sprintf("at %s, %s", s, failure))
		}
		progress.Failure, progress.AwaitsApproval = revision.OneLine(failure), false
	case progress.Failure != "":
		*progress = revision.Step{Number: s.number, Verdicts: progress.Verdicts} // It has to prove itself for the whole of `for`.
		d.recordProgress()
		d.log("--> Going on, since the cause of the hold is gone")
	// A verdict is stored before the step that holds it is left.
	case !progress.EndingAt.IsZero() && s.stuckOn(f, d) == "" && !f.paused() && slices.Equal(before, progress.Verdicts):
		return s.leave(f, d)
	}
	return proceed
}

// judgeChecks returns the failure of the first of the plan's checks that has failed.
func (s stepStage) judgeChecks(f *facts, d *draft) (failure string) {
	for _, check := range s.checks(f) {
		if check.Run != nil {
			failure = cmp.Or(failure, s.judgeRun(f, d, check))
		} else {
			failure = cmp.Or(failure, judgeQuery(d, check))
		}
	}
	if d.state.Step.Reached() && !slices.ContainsFunc(d.Steps, createsPod) && s.standingFleet(f, d.fleet).sameSizes(d.fleet) {
		d.state.Refusal = ""
	}
	return failure
}

// checks is empty for a step without pods, which has nothing to judge.
func (s stepStage) checks(f *facts) []release.Check {
	if s.Pods.Of(max(f.replicas, 1)) == 0 {
		return nil
	}
	return f.plan.Checks
}

// judgeQuery reads the values that the server has recorded. A good value forgives the earlier ones only after they have held the step.
func judgeQuery(d *draft, check release.Check) string {
	verdict := d.state.Step.Verdict(check.Name)
	switch {
	case verdict.Failures <= check.Query.Tolerate:
		return ""
	case verdict.Outcome == revision.CheckPassed && d.state.Step.Failure != "":
		verdict.Failures, verdict.LastFailure = 0, ""
		d.state.Step.Record(verdict)
		return ""
	}
	return steps.DescribeVerdict(revision.Verdict{Check: check.Name, Outcome: revision.CheckFailed, Detail: verdict.LastFailure})
}

// trackEnding records whether a person is needed, and from when only the last value of each query is.
func (s stepStage) trackEnding(f *facts, d *draft, failing bool) {
	progress := d.state.Step
	left := progress.ReachedAt.Add(s.For).Sub(f.Now)
	d.requeueAfter(left)
	proven := left <= 0 && !failing && s.unpassedCheck(f, progress, func(c release.Check) bool { return c.Run != nil }) == ""
	awaits := proven && s.Approve && !steps.Approved(d.state, s.number)
	if awaits && !progress.AwaitsApproval && progress.Failure == "" {
		d.log("--> Waiting for approval of %s", s)
		d.event(corev1.EventTypeNormal, appsv1.ReasonAwaitingApproval, "%s waits for approval of %s", d.target.Name, s)
	}
	switch progress.AwaitsApproval = awaits; {
	case !proven || awaits || s.lackOfPods(f.Input, f.target) != "":
		progress.EndingAt = time.Time{}
	case progress.EndingAt.IsZero():
		progress.EndingAt, progress.StuckSince = f.Now, time.Time{}
		progress.Record(progress.Verdict(release.PodsCheck).Next(revision.CheckPassed, "", f.Now))
	}
}

// stuckOn says what the step waits for other than time and approval.
func (s stepStage) stuckOn(f *facts, d *draft) string {
	progress := d.state.Step
	return cmp.Or(s.lackOfPods(f.Input, f.target), s.unpassedCheck(f, progress, func(c release.Check) bool { return c.Run != nil || !progress.EndingAt.IsZero() }))
}

// unpassedCheck describes the first of the chosen checks that keeps the step from ending.
func (s stepStage) unpassedCheck(f *facts, progress *revision.Step, chosen func(release.Check) bool) string {
	for _, check := range s.checks(f) {
		switch verdict := progress.Verdict(check.Name); {
		case !chosen(check):
		case verdict.Outcome != revision.CheckPassed:
			return steps.DescribeVerdict(verdict)
		case check.Query != nil && verdict.At.Before(progress.EndingAt):
			return "the check " + check.Name + " has yet to give its last value"
		}
	}
	return ""
}

// enforceStuckTimeout returns a failure once the step has lacked pods or a verdict for timeoutSeconds.
func (s stepStage) enforceStuckTimeout(f *facts, d *draft) string {
	progress, cause := d.state.Step, s.stuckOn(f, d)
	switch {
	case cause != "" && progress.Failure != "":
		return progress.Failure // Neither a pause nor a restart of the server ends a hold.
	case cause == "" || f.paused():
		progress.StuckSince = time.Time{}
		return ""
	}
	progress.StuckSince = cmp.Or(progress.StuckSince, f.Now)
	if left := f.timeLeft(progress.StuckSince, f.timeout()); left > 0 {
		d.requeueAfter(left)
		return ""
	}
	return fmt.Sprintf("no progress for %s: %s", f.timeout(), cmp.Or(d.state.Refusal, cause))
}

// leave ends the pass, so that the step's end is stored before more pods move.
func (s stepStage) leave(f *facts, d *draft) outcome {
	var notes []string
	for _, verdict := range d.state.Step.Verdicts {
		if verdict.Check != release.PodsCheck {
			notes = append(notes, steps.DescribeVerdict(verdict))
		}
	}
	for _, approval := range d.state.Approvals {
		if approval.Step == s.number {
			notes = append(notes, steps.DescribeApproval(approval))
		}
	}
	summary := explained(s.String(), strings.Join(notes, "; "))
	d.log("--> Finished %s", summary)
	d.event(corev1.EventTypeNormal, "RolloutStepFinished", "%s has finished %s", d.target.Name, summary)
	d.state.Refusal = ""
	enterNextStage(f, d)
	return wait
}
