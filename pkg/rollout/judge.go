package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/checks"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/steps"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout/diagnose"
)

// judge runs the step's checks. The step then waits, ends, fails the rollout, or holds it.
func (s stepStage) judge(o *observed, d *draft) outcome {
	progress := d.state.Step
	switch {
	case progress == nil:
		return proceed
	case steps.Skipped(d.state.Approvals, s.number) && s.mayLeave(o, d):
		return s.leave(o, d)
	case o.replicas == 0:
		// Checks need pods, so the step starts again once the config has replicas.
		if progress.Reached() {
			d.recordProgress()
		}
		*progress = revision.Step{Number: s.number, Failure: progress.Failure, Verdicts: progress.Verdicts}
	}
	before := progress.Verdicts
	failure := cmp.Or(judgePods(o, d), s.judgeChecks(o, d))
	if failure != "" && progress.Failure == "" {
		d.event(corev1.EventTypeWarning, "CheckFailed", "At %s of %s, %s", s, d.target.Name, failure)
	}
	if progress.Reached() {
		s.trackEnding(o, d, failure != "")
		failure = cmp.Or(failure, s.enforceStuckTimeout(o, d))
	}

	switch {
	case failure != "" && !d.state.Options.Holds:
		return failed("at %s, %s", s, failure)
	case failure != "":
		if progress.Failure == "" {
			announceHold(d, fmt.Sprintf("at %s, %s", s, failure))
		}
		progress.Failure, progress.AwaitsApproval = revision.OneLine(failure), false
	case progress.Failure != "":
		*progress = revision.Step{Number: s.number, Verdicts: progress.Verdicts} // After a hold, the step's `for` starts again.
		d.recordProgress()
		d.log("--> Going on, since the cause of the hold is gone")
	// Leave the step only in a pass that finds its verdicts already stored.
	case !progress.EndingAt.IsZero() && s.stuckOn(o, d) == "" && !s.awaitsRun(o, progress) && s.mayLeave(o, d) && slices.Equal(before, progress.Verdicts):
		return s.leave(o, d)
	}
	return proceed
}

// mayLeave lets the final checks end during a freeze, because all pods are new by then.
func (s stepStage) mayLeave(o *observed, d *draft) bool {
	return !o.paused() && (s.part == afterShift || !heldByPolicy(o, d))
}

// judgeChecks returns the failure of the first of the plan's checks that has failed.
func (s stepStage) judgeChecks(o *observed, d *draft) (failure string) {
	for _, check := range s.plan.ChecksAt(s.number) {
		if check.Command != nil {
			failure = cmp.Or(failure, s.judgeCommand(o, d, check))
		} else {
			failure = cmp.Or(failure, judgeMetric(d, check))
		}
	}
	if d.state.Step.Reached() && !slices.ContainsFunc(d.Actions, createsPod) && s.standingFleet(o, d.fleet).sameSizes(d.fleet) {
		d.state.Refusal = ""
	}
	return failure
}

// judgeMetric reads the verdict that the check controller has stored. A passing value resets the failures only while the step is held.
func judgeMetric(d *draft, check checks.Check) string {
	verdict := d.state.Step.Verdict(check.Name)
	switch {
	case verdict.Failures <= check.Metric.Schedule().Tolerate:
		return ""
	case verdict.Outcome == revision.CheckPassed && d.state.Step.Failure != "":
		verdict.Failures, verdict.LastFailure = 0, ""
		d.state.Step.Record(verdict)
		return ""
	}
	return steps.DescribeVerdict(revision.Verdict{Check: check.Name, Outcome: revision.CheckFailed, Detail: verdict.LastFailure})
}

// trackEnding sets AwaitsApproval, and sets EndingAt once the step needs only one more measurement of each metric.
func (s stepStage) trackEnding(o *observed, d *draft, failing bool) {
	progress := d.state.Step
	left := progress.ReachedAt.Add(s.For).Sub(o.Now)
	d.requeueAfter(left)
	proven := left <= 0 && !failing && s.unpassedCheck(progress, func(c checks.Check) bool { return c.Command != nil }) == ""
	awaits := proven && s.Approve && !steps.Approved(d.state.Approvals, s.number)
	if awaits && !progress.AwaitsApproval && progress.Failure == "" {
		d.log("--> Waiting for approval of %s", s)
		d.event(corev1.EventTypeNormal, appsv1.ReasonAwaitingApproval, "%s waits for approval of %s", d.target.Name, s)
	}
	switch progress.AwaitsApproval = awaits; {
	case !proven || awaits || s.lackOfPods(o.Input, o.target) != "":
		progress.EndingAt = time.Time{}
	case progress.EndingAt.IsZero():
		progress.EndingAt, progress.StuckSince = o.Now, time.Time{}
		progress.Record(progress.Verdict(checks.Pods).Next(revision.CheckPassed, "", o.Now))
	}
}

// stuckOn says what the step waits for other than time and approval.
func (s stepStage) stuckOn(o *observed, d *draft) string {
	progress := d.state.Step
	return cmp.Or(s.lackOfPods(o.Input, o.target), s.unpassedCheck(progress, func(c checks.Check) bool { return c.Command != nil || !progress.EndingAt.IsZero() }))
}

// unpassedCheck describes the first of the chosen checks that keeps the step from ending.
func (s stepStage) unpassedCheck(progress *revision.Step, chosen func(checks.Check) bool) string {
	for _, check := range s.plan.ChecksAt(s.number) {
		switch verdict := progress.Verdict(check.Name); {
		case !chosen(check):
		case verdict.Outcome != revision.CheckPassed:
			return steps.DescribeVerdict(verdict)
		case check.Metric != nil && verdict.At.Before(progress.EndingAt):
			return "the check " + check.Name + " has yet to give its last value"
		}
	}
	return ""
}

// enforceStuckTimeout returns a failure once the step has lacked pods or a verdict for timeoutSeconds.
func (s stepStage) enforceStuckTimeout(o *observed, d *draft) string {
	progress, cause := d.state.Step, s.stuckOn(o, d)
	switch {
	case cause != "" && progress.Failure != "":
		return progress.Failure // Neither a pause nor a restart of the server ends a hold.
	case cause == "" || o.paused():
		progress.StuckSince = time.Time{}
		return ""
	}
	progress.StuckSince = cmp.Or(progress.StuckSince, o.Now)
	if left := o.timeLeft(progress.StuckSince, o.timeout()); left > 0 {
		d.requeueAfter(left)
		return ""
	}
	return fmt.Sprintf("no progress for %s: %s", o.timeout(), cmp.Or(d.state.Refusal, cause))
}

// leave ends the pass, so that the step's end is stored before more pods move.
func (s stepStage) leave(o *observed, d *draft) outcome {
	var notes []string
	for _, verdict := range d.state.Step.Verdicts {
		if verdict.Check != checks.Pods {
			notes = append(notes, steps.DescribeVerdict(verdict))
		}
	}
	for _, approval := range d.state.Approvals {
		if approval.Step == s.number {
			notes = append(notes, steps.DescribeApproval(approval))
		}
	}
	summary := diagnose.Explained(s.String(), strings.Join(notes, "; "))
	d.log("--> Finished %s", summary)
	d.event(corev1.EventTypeNormal, "RolloutStepFinished", "%s has finished %s", d.target.Name, summary)
	if d.state.Refusal = ""; s.number < len(s.plan.Steps) {
		d.state.Carried = d.state.Step.Carried()
	}
	enterNextStage(o, d)
	return wait
}
