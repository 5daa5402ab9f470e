package rollout

import (
	"cmp"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// execStage runs an execNewPod hook.
type execStage struct {
	hook
	action *appsv1.ExecNewPodHook
}

// advance records the attempt, and creates the pod only in a later pass that finds the record stored.
func (s execStage) advance(f *facts, d *draft) outcome {
	attempt := d.state.Hook
	switch {
	case s.action == nil:
		return s.fail(f, d, "it has neither execNewPod nor tagImages")
	case attempt == nil:
		return s.start(d, revision.HookAttempt{Pod: f.target.Name + "-hook-" + s.name}, "Running hook pod")
	case attempt.PodUID != "":
		return wait // timeoutSeconds does not apply to a hook that runs.
	case attempt.NotBefore.After(f.Now):
		d.requeueAfter(attempt.NotBefore.Sub(f.Now))
		return wait
	}
	pod, err := hookPod(f.target, f.settings, s, d.state)
	if err != nil {
		return s.fail(f, d, err.Error())
	}
	pod.Spec.ActiveDeadlineSeconds = podDeadline(f, d.state)
	addHoldGate(pod)
	d.add(CreatePod{Pod: pod, Revision: f.target})
	return wait
}

func (s execStage) observe(f *facts, d *draft) outcome {
	attempt := d.state.Hook
	if attempt == nil {
		return proceed
	}
	pod := f.helper(f.target, attempt.Pod)
	if attempt.PodUID != "" && (pod == nil || pod.UID != attempt.PodUID) {
		d.add(ConfirmPodGone{Name: attempt.Pod, UID: attempt.PodUID})
		return s.observeDeleted(f, d)
	}
	if pod == nil {
		return proceed
	}
	if d.releasePod(pod, attempt.PodUID); attempt.PodUID == "" {
		attempt.PodUID, attempt.NotBefore, d.state.Refusal = pod.UID, time.Time{}, ""
	}
	s.logRuns(d, pod)

	switch ended := revision.PodEnded(pod); {
	case mayStillRun(pod, f.Now):
		return s.fail(f, d, mayStillRunMessage(pod.Name)+askToRetry)
	case !ended && pod.DeletionTimestamp != nil:
		if !deletedByForce(pod) {
			attempt.NotBefore = pod.DeletionTimestamp.UTC()
		}
		d.requeueAfter(nodeTimeLeft(pod, f.Now))
	case !ended:
	case pod.Status.Phase == corev1.PodSucceeded && !interrupted(pod):
		return s.succeed(f, d)
	case !s.retries():
		return s.fail(f, d, podFailure(pod))
	case attempt.NotBefore.IsZero():
		attempt.NotBefore = f.Now // Store that the pod has stopped before deleting it.
	case activeDeadlineLeft(f, d.state) > 0:
		d.removePod(pod, f.Now)
	}
	return proceed
}

const askToRetry = "; make sure that it does not before you retry the rollout"

// observeDeleted replaces a Retry hook's pod, unless it was deleted by force while it ran: its node may be cut off.
func (s execStage) observeDeleted(f *facts, d *draft) outcome {
	attempt := d.state.Hook
	switch {
	case attempt.Runs > 0 && attempt.NotBefore.IsZero() && !f.HookSeenStopping:
		return s.fail(f, d, fmt.Sprintf("pod %s was deleted before its outcome was known, and may still run on its node%s", attempt.Pod, askToRetry))
	case !s.retries():
		return s.fail(f, d, fmt.Sprintf("pod %s was deleted before its outcome was known", attempt.Pod))
	}
	attempt.PodUID, attempt.Runs, attempt.NotBefore = "", 0, latest(attempt.NotBefore, f.Now.Add(hookBackoff(attempt.Retries)))
	s.logRetries(d, 1)
	d.recordProgress()
	return wait
}

// logRuns marks in the log where the output of each start of the hook's container belongs.
func (s execStage) logRuns(d *draft, pod *corev1.Pod) {
	attempt, status := d.state.Hook, containerStatus(pod, revision.HookContainer)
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

// logRetries writes one line for all restarts since the last pass. It has the first one's number, which scripts look for.
func (s execStage) logRetries(d *draft, count int32) {
	d.log("--> %s: Retrying hook pod (retry #%d)", s.point, d.state.Hook.Retries+1)
	d.state.Hook.Retries += count
}

func (s execStage) obstacle(in Input, target *revision.Revision, state revision.State) string {
	if state.Hook == nil {
		return ""
	}
	if pod := in.helper(target, state.Hook.Pod); pod != nil {
		return s.unfinished(cmp.Or(podTrouble(in, pod), "pod "+pod.Name+" is at work"))
	}
	return ""
}
