package rollout

import (
	"cmp"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout/diagnose"
)

// execStage runs an execNewPod hook.
type execStage struct {
	hook
	action *appsv1.ExecNewPodHook
}

// advance records the attempt, and creates the pod only in a later pass that finds the record stored.
func (s execStage) advance(o *observed, d *draft) outcome {
	attempt := d.state.Hook
	switch {
	case s.action == nil:
		return s.fail(o, d, "it has neither execNewPod nor tagImages")
	case attempt == nil:
		return s.start(d, revision.HookAttempt{Pod: o.target.Name + "-hook-" + s.name}, "Running hook pod")
	case attempt.PodUID != "":
		return wait // timeoutSeconds does not apply to a hook that runs.
	case attempt.NotBefore.After(o.Now):
		d.requeueAfter(attempt.NotBefore.Sub(o.Now))
		return wait
	}
	pod, err := podBuilder(o, d).Hook(attempt.Pod, s.point, s.action, s.retries())
	if err != nil {
		return s.fail(o, d, err.Error())
	}
	pod.Spec.ActiveDeadlineSeconds = podDeadline(o, d.state)
	d.add(CreatePod{Pod: pod, Revision: o.target})
	return wait
}

func (s execStage) observe(o *observed, d *draft) outcome {
	attempt := d.state.Hook
	if attempt == nil {
		return proceed
	}
	pod := o.helper(o.target, attempt.Pod)
	if attempt.PodUID != "" && (pod == nil || pod.UID != attempt.PodUID) {
		d.add(ConfirmPodGone{Name: attempt.Pod, UID: attempt.PodUID})
		return s.observeDeleted(o, d)
	}
	if pod == nil {
		return proceed
	}
	if d.ungatePod(pod, attempt.PodUID); attempt.PodUID == "" {
		attempt.PodUID, attempt.NotBefore, d.state.Refusal = pod.UID, time.Time{}, ""
	}
	s.logRuns(d, pod)

	switch ended := revision.PodEnded(pod); {
	case mayStillRun(pod, o.Now):
		return s.fail(o, d, mayStillRunMessage(pod.Name)+askToRetry)
	case !ended && pod.DeletionTimestamp != nil:
		if !deletedByForce(pod) {
			attempt.NotBefore = pod.DeletionTimestamp.UTC()
		}
		d.requeueAfter(nodeTimeLeft(pod, o.Now))
	case !ended:
	case pod.Status.Phase == corev1.PodSucceeded && !diagnose.Interrupted(pod):
		return s.succeed(o, d)
	case !s.retries():
		return s.fail(o, d, diagnose.HowPodFailed(pod))
	case attempt.NotBefore.IsZero():
		attempt.NotBefore = o.Now // Store that the pod has stopped before deleting it.
	case activeDeadlineLeft(o, d.state) > 0:
		d.removePod(pod, o.Now)
	}
	return proceed
}

const askToRetry = "; make sure that it does not before you retry the rollout"

// observeDeleted replaces a Retry hook's pod, unless it was deleted by force while it ran: its node may be cut off.
func (s execStage) observeDeleted(o *observed, d *draft) outcome {
	attempt := d.state.Hook
	switch {
	case attempt.Runs > 0 && attempt.NotBefore.IsZero() && !o.HookSeenStopping:
		return s.fail(o, d, fmt.Sprintf("pod %s was deleted before its outcome was known, and may still run on its node%s", attempt.Pod, askToRetry))
	case !s.retries():
		return s.fail(o, d, fmt.Sprintf("pod %s was deleted before its outcome was known", attempt.Pod))
	}
	attempt.PodUID, attempt.Runs, attempt.NotBefore = "", 0, latest(attempt.NotBefore, o.Now.Add(hookBackoff(attempt.Retries)))
	s.logRetries(d, 1)
	d.recordProgress()
	return wait
}

// logRuns adds a placeholder to the log for the output of each start of the hook's container.
func (s execStage) logRuns(d *draft, pod *corev1.Pod) {
	attempt, status := d.state.Hook, diagnose.ContainerStatus(pod, revision.HookContainer)
	started := status.State.Running != nil || status.State.Terminated != nil || status.LastTerminationState.Terminated != nil
	if !started || status.RestartCount < attempt.Runs {
		return
	}
	if restarts := status.RestartCount - max(attempt.Runs-1, 0); restarts > 0 {
		s.logRetries(d, restarts)
	}
	attempt.Runs = status.RestartCount + 1
	d.state.Append(revision.LogEntry{At: d.now, Pod: pod.Name, PodUID: pod.UID})
}

// logRetries writes one line for all restarts since the last pass. It has the first restart's number, as users' scripts expect.
func (s execStage) logRetries(d *draft, count int32) {
	d.log("--> %s: Retrying hook pod (retry #%d)", s.point, d.state.Hook.Retries+1)
	d.state.Hook.Retries += count
}

func (s execStage) waitsFor(in Input, target *revision.Revision, state revision.State) string {
	if state.Hook == nil {
		return ""
	}
	if pod := in.helper(target, state.Hook.Pod); pod != nil {
		return s.unfinished(cmp.Or(in.Diagnosis().WhyPodFails(pod), "pod "+pod.Name+" is at work"))
	}
	return ""
}
