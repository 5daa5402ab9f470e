package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/release"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/steps"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

const (
	// proxyLag is how long a check waits for the nodes to learn the endpoints of the revision's Service.
	proxyLag = 2 * time.Second
	// A check that holds its step runs again after rerunDelay for each of its failures, up to longestRerunDelay.
	rerunDelay, longestRerunDelay = 10 * time.Second, 5 * time.Minute
)

// judgeRun runs a check's pod until one gives a verdict, and returns the check's failure. A pod that is lost gives none.
func (s stepStage) judgeRun(f *facts, d *draft, check release.Check) string {
	progress, name := d.state.Step, fmt.Sprintf("%s-check-%d-%s", f.target.Name, s.number, check.Name)
	verdict, pod := progress.Verdict(check.Name), f.helper(f.target, name)
	// A failure stands until the next verdict.
	note := func(outcome revision.CheckOutcome, detail string) {
		next := verdict.Next(outcome, detail, verdict.At)
		if verdict.Outcome != revision.CheckFailed {
			if outcome != verdict.Outcome {
				next.At = f.Now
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

	switch hasPods := progress.Reached() && s.lackOfPods(f.Input, f.target) == ""; {
	case verdict.Outcome == revision.CheckPassed:
	case (pod == nil || pod.UID == verdict.PodUID) && notBefore.After(f.Now):
		d.requeueAfter(notBefore.Sub(f.Now))
	case pod == nil && hasPods && !f.paused():
		if refusal := cmp.Or(s.createCheckPod(f, d, name, check), d.state.Refusal); refusal != "" {
			note(revision.CheckError, refusal)
		}
	case pod == nil:
	case pod.UID == verdict.PodUID:
		d.removePod(pod, f.Now)
	case interrupted(pod):
		note(revision.CheckError, podFailure(pod))
		d.removePod(pod, f.Now)
	case !hasPods && pod.Status.Phase != corev1.PodSucceeded:
		d.removePod(pod, f.Now) // It would fail for the pods' absence, which is no fault of the release.
	case revision.PodEnded(pod):
		verdict = s.takeVerdict(d, verdict, pod)
	case podTrouble(f.Input, pod) != "":
		note(revision.CheckError, podTrouble(f.Input, pod))
	default:
		note(revision.CheckNoData, "pod "+name+" is at work")
	}
	if verdict.Outcome == revision.CheckFailed {
		return steps.DescribeVerdict(verdict)
	}
	return ""
}

// createCheckPod returns why there can be no pod, or "".
func (s stepStage) createCheckPod(f *facts, d *draft, name string, check release.Check) string {
	action := check.Run.DeepCopy()
	if template := f.target.Spec.Template; action.ContainerName == "" && template != nil && len(template.Spec.Containers) > 0 {
		action.ContainerName = template.Spec.Containers[0].Name
	}
	if d.state.Traffic != nil {
		action.Env = slices.Insert(action.Env, 0, corev1.EnvVar{Name: release.HostVariable, Value: d.state.Traffic.Host})
	}
	pod, err := commandPod(f.target, action, d.state.HookSidecars)
	if err != nil {
		return err.Error()
	}
	pod.ObjectMeta = f.target.HelperMeta(name, f.settings)
	pod.Labels[revision.HelperTypeLabel] = s.name
	d.add(CreatePod{Pod: pod, Revision: f.target})
	return ""
}

func (stepStage) takeVerdict(d *draft, last revision.Verdict, pod *corev1.Pod) revision.Verdict {
	verdict := last.Next(revision.CheckPassed, "", d.now)
	if pod.Status.Phase != corev1.PodSucceeded {
		verdict = last.Next(revision.CheckFailed, podFailure(pod), d.now)
	}
	verdict.PodUID = pod.UID
	d.state.Step.Record(verdict)
	d.log("--> check %s: Ran pod %s", verdict.Check, pod.Name)
	d.state.Append(revision.LogEntry{At: d.now, Pod: pod.Name, PodUID: pod.UID})
	return verdict
}
