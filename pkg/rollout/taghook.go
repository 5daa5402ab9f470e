package rollout

import (
	"fmt"
	"time"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// A tagImages hook needs the registry and the namespace's Secrets, which a deployer pod has no rights to.
// So under both executors the rollout only asks, the trigger controller answers, and the rollout reads that.

// TagRequest is a try of a tagImages hook that waits to be carried out.
type TagRequest struct {
	Revision *revision.Revision
	Tags     []appsv1.TagImageHook
	// Try is different for each try of each hook.
	Try       string
	NotBefore time.Time
}

// AwaitsTags reports whether the revision's state holds a request that has no answer.
func AwaitsTags(r *revision.Revision) bool {
	state, _ := r.State()
	return state.Hook != nil && state.Hook.Tags && state.Hook.Tagged == nil
}

// PendingTags returns the request that the config's rollout waits on, or nil.
func PendingTags(in Input) *TagRequest {
	target := in.Revisions.Newest()
	if target == nil || !target.Phase().Active() || target.Cancelled() || !AwaitsTags(target) {
		return nil
	}
	r, err := resume(in, target)
	if err != nil || r.stage().hook == nil {
		return nil
	}
	return &TagRequest{
		Revision: target, Tags: r.stage().hook.TagImages, NotBefore: r.state.Hook.NotBefore,
		Try: fmt.Sprint(target.UID, r.state.StartedAt.UnixNano(), r.state.Stage, r.state.Hook.Retries),
	}
}

// Answer returns the step that stores the outcome.
func (t *TagRequest) Answer(result revision.TagResult) Step {
	r := t.Revision.Copy()
	state, _ := r.State()
	state.Hook.Tagged = &revision.TagResult{Written: revision.OneLine(result.Written), Failure: revision.OneLine(result.Failure)}
	r.SetState(state)
	return UpdateRevision{r}
}

func (r *run) askForTags(stage stage) {
	if r.state.Hook == nil {
		r.state.Hook = &revision.HookAttempt{Tags: true}
		r.hookStarted(stage, "Tagging images")
	}
}

// observeTags reads the answer, and reports whether there was one.
func (r *run) observeTags(stage stage) bool {
	attempt := r.state.Hook
	switch result := attempt.Tagged; {
	case result == nil:
		return false
	case result.Failure == "":
		r.log("--> %s: Tagged %s", stage.point, result.Written)
		r.hookSucceeded(stage)
	case stage.hook.FailurePolicy == appsv1.LifecycleHookFailurePolicyRetry:
		attempt.Retries++
		attempt.Tagged, attempt.LastFailure, attempt.NotBefore = nil, result.Failure, r.in.Now.Add(hookBackoff(attempt.Retries))
		r.log("--> %s: Retrying (retry #%d): %s", stage.point, attempt.Retries, result.Failure)
	default:
		r.hookFailed(stage, result.Failure)
	}
	return true
}
