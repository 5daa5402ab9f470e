package rollout

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// hookBackoff is the wait before the next try of a Retry hook.
func hookBackoff(retries int32) time.Duration {
	return min(time.Duration(retries)*time.Second, time.Minute)
}

// startHook records the attempt, and creates the pod only in a later pass that finds the record stored.
func (r *run) startHook(stage stage) {
	attempt := r.state.Hook
	switch {
	case stage.hook.ExecNewPod == nil && len(stage.hook.TagImages) > 0:
		r.askForTags(stage)
	case stage.hook.ExecNewPod == nil:
		r.hookFailed(stage, "it has neither execNewPod nor tagImages")
	case attempt == nil:
		r.state.Hook = &revision.HookAttempt{Pod: r.target.Name + "-hook-" + stage.name}
		r.hookStarted(stage, "Running hook pod")
	case attempt.PodUID != "":
		// It runs, and hooks have no timeout.
	case attempt.NotBefore.After(r.in.Now):
		r.result.wakeIn(attempt.NotBefore.Sub(r.in.Now))
	case r.state.Refusal != "" && r.timeOut():
	default:
		pod, err := hookPod(r.stored, r.strategy, stage, attempt.Pod)
		if err != nil {
			r.hookFailed(stage, err.Error())
			return
		}
		pod.Spec.ActiveDeadlineSeconds = r.podDeadline()
		hold(pod)
		r.result.add(CreatePod{Pod: pod, Revision: r.stored})
	}
}

// observeHook records what the pod of the hook in hand has done, and reports whether the hook has ended.
func (r *run) observeHook() bool {
	stage, attempt := r.stage(), r.state.Hook
	if stage.hook == nil || attempt == nil {
		return false
	}
	if attempt.Tags {
		return r.observeTags(stage)
	}
	retried := stage.hook.FailurePolicy == appsv1.LifecycleHookFailurePolicyRetry
	pod := r.in.helper(r.stored, attempt.Pod)
	if attempt.PodUID != "" && (pod == nil || pod.UID != attempt.PodUID) {
		r.result.add(ConfirmPodGone{Name: attempt.Pod, UID: attempt.PodUID})
		if retried {
			r.replaceHookPod(stage)
		} else {
			r.hookFailed(stage, fmt.Sprintf("pod %s was deleted before its outcome was known", attempt.Pod))
		}
		return true
	}
	if pod == nil {
		return false
	}
	r.release(pod, attempt.PodUID)
	attempt.PodUID, r.state.Refusal = pod.UID, ""
	r.noteHookRuns(stage, pod)

	switch {
	case !revision.PodEnded(pod):
		if pod.DeletionTimestamp != nil {
			r.result.remove(pod, r.in.Now)
		}
		return false
	case pod.Status.Phase == corev1.PodSucceeded && !interrupted(pod):
		r.hookSucceeded(stage)
		return true
	case !retried:
		r.hookFailed(stage, podFailure(pod))
		return true
	case r.timeLeft() > 0:
		r.result.remove(pod, r.in.Now)
	}
	return false
}

// noteHookRuns marks in the log where the output of each start of the hook's container belongs.
func (r *run) noteHookRuns(stage stage, pod *corev1.Pod) {
	attempt, status := r.state.Hook, containerStatus(pod, revision.HookContainer)
	started := status.State.Running != nil || status.State.Terminated != nil || status.LastTerminationState.Terminated != nil
	if !started || status.RestartCount < attempt.Runs {
		return
	}
	if restarts := status.RestartCount - max(attempt.Runs-1, 0); restarts > 0 {
		r.logRetry(stage, restarts)
	}
	attempt.Runs = status.RestartCount + 1
	r.state.Append(revision.LogEntry{At: r.in.Now, Pod: pod.Name, PodUID: pod.UID})
}

func (r *run) logRetry(stage stage, count int32) {
	first := r.state.Hook.Retries + 1
	r.state.Hook.Retries += count
	// Restarts that came between two looks get one line, which scripts find under the first number.
	r.log("--> %s: Retrying hook pod (retry #%d)", stage.point, first)
}

func (r *run) replaceHookPod(stage stage) {
	attempt := r.state.Hook
	attempt.PodUID, attempt.Runs = "", 0
	attempt.NotBefore = r.in.Now.Add(hookBackoff(attempt.Retries))
	r.logRetry(stage, 1)
	r.progress()
}

func (r *run) hookStarted(stage stage, action string) {
	r.progress()
	r.log("--> %s: %s ...", stage.point, action)
	r.event(corev1.EventTypeNormal, "HookStarted", "Running the %s hook of %s", stage.point, r.target.Name)
}

func (r *run) hookSucceeded(stage stage) {
	r.log("--> %s: Success", stage.point)
	r.event(corev1.EventTypeNormal, "HookSucceeded", "The %s hook of %s succeeded", stage.point, r.target.Name)
	r.nextStage()
}

func (r *run) hookFailed(stage stage, cause string) {
	r.event(corev1.EventTypeWarning, "HookFailed", "The %s hook of %s failed: %s", stage.point, r.target.Name, cause)
	if stage.hook.FailurePolicy == appsv1.LifecycleHookFailurePolicyIgnore {
		r.log("--> %s: Failed, and ignored: %s", stage.point, cause)
		r.state.IgnoredHooks = append(r.state.IgnoredHooks, stage.name)
		r.nextStage()
		return
	}
	r.fail(fmt.Sprintf("the %s hook failed: %s", stage.point, cause))
}
