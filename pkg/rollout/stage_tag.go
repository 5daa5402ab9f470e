package rollout

import (
	"cmp"
	"fmt"
	"time"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// tagStage runs a tagImages hook. That needs the registry and the namespace's Secrets, to which a deployer pod has
// no rights. So under both executors the state only asks, and the trigger controller records the answer.
type tagStage struct{ hook }

func (s tagStage) advance(_ *observed, d *draft) outcome {
	if d.state.Hook != nil {
		return wait
	}
	return s.start(d, revision.HookAttempt{Tags: true}, "Tagging images")
}

func (s tagStage) observe(o *observed, d *draft) outcome {
	attempt := d.state.Hook
	if attempt == nil || attempt.Tagged == nil {
		return proceed
	}
	switch answer := attempt.Tagged; {
	case answer.Failure == "":
		d.log("--> %s: Tagged %s", s.point, answer.Written)
		return s.succeed(o, d)
	case s.retries():
		attempt.Retries++
		attempt.Tagged, attempt.LastFailure, attempt.NotBefore = nil, answer.Failure, o.Now.Add(hookBackoff(attempt.Retries))
		d.log("--> %s: Retrying (retry #%d): %s", s.point, attempt.Retries, answer.Failure)
		return wait
	default:
		return s.fail(o, d, answer.Failure)
	}
}

func (s tagStage) waitsFor(_ Input, _ *revision.Revision, state revision.State) string {
	if state.Hook == nil {
		return ""
	}
	return s.unfinished(cmp.Or(state.Hook.LastFailure, "its images are being tagged"))
}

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
	stages, state := storedStages(target)
	tags := currentStage(stages, state).info().tags
	if len(tags) == 0 || target.Ignored() {
		return nil
	}
	return &TagRequest{
		Revision: target, Tags: tags, NotBefore: state.Hook.NotBefore,
		Try: fmt.Sprint(target.UID, state.StartedAt.UnixNano(), state.Stage, state.Hook.Retries),
	}
}

// Answer returns the action that stores the outcome.
func (t *TagRequest) Answer(result revision.TagResult) Action {
	r := t.Revision.Copy()
	state, _ := r.State()
	state.Hook.Tagged = &revision.TagResult{Written: revision.OneLine(result.Written), Failure: revision.OneLine(result.Failure)}
	r.SetState(state)
	return UpdateRevision{r}
}
