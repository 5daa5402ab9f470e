package rollout

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// hook is what the stages of both kinds of lifecycle hook share.
type hook struct {
	stageInfo
	// point is pre, mid or post.
	point  string
	policy appsv1.LifecycleHookFailurePolicy
}

// hookStages returns the stage for a hook, or none if action is nil.
func hookStages(name, point string, at part, action *appsv1.LifecycleHook) []stage {
	if action == nil {
		return nil
	}
	shared := hook{stageInfo: stageInfo{name: name, part: at, isHook: true, optional: true}, point: point, policy: action.FailurePolicy}
	if action.ExecNewPod == nil && len(action.TagImages) > 0 {
		shared.tags = action.TagImages
		return []stage{tagStage{shared}}
	}
	shared.runsHookPod = true
	return []stage{execStage{shared, action.ExecNewPod}}
}

// hookBackoff is the wait before the next try of a Retry hook.
func hookBackoff(retries int32) time.Duration {
	return min(time.Duration(retries)*time.Second, time.Minute)
}

func (h hook) retries() bool { return h.policy == appsv1.LifecycleHookFailurePolicyRetry }

func (h hook) start(d *draft, attempt revision.HookAttempt, action string) outcome {
	d.state.Hook = &attempt
	d.recordProgress()
	d.log("--> %s: %s ...", h.point, action)
	d.event(corev1.EventTypeNormal, "HookStarted", "Running the %s hook of %s", h.point, d.target.Name)
	return wait
}

// succeed ends the pass, so that the hook's outcome is stored before anything that depends on it happens.
func (h hook) succeed(o *observed, d *draft) outcome {
	d.log("--> %s: Success", h.point)
	d.event(corev1.EventTypeNormal, "HookSucceeded", "The %s hook of %s succeeded", h.point, d.target.Name)
	enterNextStage(o, d)
	return wait
}

func (h hook) fail(o *observed, d *draft, cause string) outcome {
	d.event(corev1.EventTypeWarning, "HookFailed", "The %s hook of %s failed: %s", h.point, d.target.Name, cause)
	if h.policy != appsv1.LifecycleHookFailurePolicyIgnore {
		return failed("the %s hook failed: %s", h.point, cause)
	}
	d.log("--> %s: Failed, and ignored: %s", h.point, cause)
	d.state.IgnoredHooks = append(d.state.IgnoredHooks, h.name)
	enterNextStage(o, d)
	return wait
}

func (h hook) unfinished(why string) string {
	return fmt.Sprintf("the %s hook has not finished: %s", h.name, why)
}
