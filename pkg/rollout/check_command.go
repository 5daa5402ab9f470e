package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/release/checks"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/steps"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout/diagnose"
)

const (
	// proxyLag is how long a check waits for the nodes to learn the endpoints of the revision's Service.
	proxyLag = 2 * time.Second
	// A check that holds its step runs again after rerunDelay for each of its failures, up to longestRerunDelay.
	rerunDelay, longestRerunDelay = 10 * time.Second, 5 * time.Minute
)

// judgeCommand runs a check's pod until one gives a verdict, and returns the check's failure. A pod that is lost gives none.
func (s stepStage) judgeCommand(o *observed, d *draft, check checks.Check) string {
	progress, name := d.state.Step, s.checkPodName(o, check)
	verdict, pod := progress.Verdict(check.Name), o.helper(o.target, name)
	// A failed verdict is replaced only by the outcome of another pod.
	note := func(outcome revision.CheckOutcome, detail string) {
		next := verdict.Next(outcome, detail, verdict.At)
		if verdict.Outcome != revision.CheckFailed {
			if outcome != verdict.Outcome {
				next.At = o.Now
			}
			progress.Record(next)
		}
	}
	notBefore := progress.ReachedAt
	if d.state.Traffic != nil {
		notBefore = notBefore.Add(proxyLag)
	}
	if verdict.Outcome == revision.CheckFailed {
		notBefore = latest(notBefore, verdict.At.Add(min(time.Duration(verdict.Failures)*rerunDelay, longestRerunDelay)))
	}
	repeats := check.Command.Interval() > 0
	if verdict.Outcome == revision.CheckPassed {
		notBefore = latest(notBefore, verdict.At.Add(check.Command.Interval()))
		// No run starts in a step that is about to end, but the verdict of one that has started counts.
		repeats = repeats && (progress.EndingAt.IsZero() || pod != nil && pod.UID != verdict.PodUID)
	}

	switch hasPods := progress.Reached() && s.lackOfPods(o.Input, o.target) == ""; {
	case verdict.Outcome == revision.CheckPassed && !repeats:
	case (pod == nil || pod.UID == verdict.PodUID) && notBefore.After(o.Now):
		d.requeueAfter(notBefore.Sub(o.Now))
	case pod == nil && hasPods && !o.paused():
		if refusal := cmp.Or(s.createCheckPod(o, d, name, check), d.state.Refusal); refusal != "" {
			note(revision.CheckError, refusal)
		}
	case pod == nil:
	case pod.UID == verdict.PodUID:
		d.removePod(pod, o.Now)
	case diagnose.Interrupted(pod):
		note(revision.CheckError, diagnose.HowPodFailed(pod))
		d.removePod(pod, o.Now)
	case !hasPods && pod.Status.Phase != corev1.PodSucceeded:
		d.removePod(pod, o.Now) // The check would fail only because the step's pods are missing.
	case revision.PodEnded(pod):
		verdict = s.takeVerdict(d, verdict, pod)
	case o.Diagnosis().WhyPodFails(pod) != "":
		note(revision.CheckError, o.Diagnosis().WhyPodFails(pod))
	case verdict.Outcome != revision.CheckPassed:
		note(revision.CheckNoData, "pod "+name+" is at work")
	case o.timeLeft(pod.CreationTimestamp.Time, o.timeout()) > 0:
		d.requeueAfter(o.timeLeft(pod.CreationTimestamp.Time, o.timeout()))
	default:
		// The step's own timeout does not run while the earlier pass stands.
		verdict = verdict.Next(revision.CheckFailed, fmt.Sprintf("pod %s has not ended within %s", name, o.timeout()), o.Now)
		verdict.PodUID = pod.UID
		progress.Record(verdict)
	}
	if verdict.Outcome == revision.CheckFailed {
		return steps.DescribeVerdict(verdict)
	}
	return ""
}

func (s stepStage) checkPodName(o *observed, check checks.Check) string {
	return fmt.Sprintf("%s-check-%d-%s", o.target.Name, s.number, check.Name)
}

// awaitsRun reports whether a check that repeats has started a run that has no verdict yet.
func (s stepStage) awaitsRun(o *observed, progress *revision.Step) bool {
	return slices.ContainsFunc(s.plan.ChecksAt(s.number), func(check checks.Check) bool {
		pod := o.helper(o.target, s.checkPodName(o, check))
		return pod != nil && check.Command != nil && check.Command.Interval() > 0 && pod.UID != progress.Verdict(check.Name).PodUID
	})
}

// createCheckPod returns why there can be no pod, or "".
func (s stepStage) createCheckPod(o *observed, d *draft, name string, check checks.Check) string {
	var env []corev1.EnvVar
	if d.state.Traffic != nil {
		env = []corev1.EnvVar{{Name: checks.HostVariable, Value: d.state.Traffic.Host}}
	}
	pod, err := podBuilder(o, d).Check(name, s.name, check.Command.Pod(), env)
	if err != nil {
		return err.Error()
	}
	d.add(CreatePod{Pod: pod, Revision: o.target})
	return ""
}

func (stepStage) takeVerdict(d *draft, last revision.Verdict, pod *corev1.Pod) revision.Verdict {
	verdict := last.Next(revision.CheckPassed, "", d.now)
	if pod.Status.Phase != corev1.PodSucceeded {
		verdict = last.Next(revision.CheckFailed, diagnose.HowPodFailed(pod), d.now)
	}
	verdict.PodUID = pod.UID
	d.state.Step.Record(verdict)
	if last.Outcome != revision.CheckPassed || verdict.Outcome != revision.CheckPassed {
		d.log("--> check %s: Ran pod %s", verdict.Check, pod.Name)
		d.state.Append(revision.LogEntry{At: d.now, Pod: pod.Name, PodUID: pod.UID})
	}
	return verdict
}
