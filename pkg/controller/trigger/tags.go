package trigger

import (
	"context"
	"strings"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller/snapshot"
	"github.com/dc-apiserver/dc-apiserver/pkg/image"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout/executor"
)

// Tags carries out tagImages hooks in the background, and stores each outcome on its revision.
type Tags struct {
	Cache    *snapshot.Cache
	Executor *executor.Executor
	Locator  *image.Locator
	// Wake asks for another sync of the config.
	Wake func(types.NamespacedName)

	jobs memory[*tagJob]
}

type tagJob struct {
	try    string
	cancel context.CancelFunc
	result atomic.Pointer[revision.TagResult]
}

var _ controller.Syncer = (*Tags)(nil)

// Sync starts the hook that the config's rollout waits for, or stores its outcome.
func (c *Tags) Sync(ctx context.Context, key types.NamespacedName) (time.Duration, error) {
	if c.Cache.Config(key) == nil {
		c.drop(key)
	}
	if !c.Cache.RollsOut(key, rollout.AwaitsTags) {
		c.drop(key)
		return 0, nil
	}
	return c.Cache.Plan(key, func(in rollout.Input) (time.Duration, error) {
		request, job := rollout.PendingTags(in), c.jobs.get(key)
		if request != nil && job != nil && job.try == request.Try {
			if result := job.result.Load(); result != nil {
				return 0, c.Executor.Run(ctx, in.Config, request.Answer(*result))
			}
			return 0, nil
		}
		c.drop(key)
		if request == nil {
			return 0, nil
		}
		if wait := request.NotBefore.Sub(in.Now); wait > 0 {
			return wait, nil
		}
		jobCtx, cancel := context.WithCancel(ctx)
		job = &tagJob{try: request.Try, cancel: cancel}
		c.jobs.set(key, job)
		go func() {
			job.result.Store(new(c.tag(jobCtx, in.Config, request)))
			c.Wake(key)
		}()
		return 0, nil
	})
}

func (c *Tags) tag(ctx context.Context, config *appsv1.DeploymentConfig, request *rollout.TagRequest) revision.TagResult {
	var written []string
	for _, hook := range request.Tags {
		tag, err := c.Locator.TagImage(ctx, config, request.Revision.Spec.Template, hook)
		if err != nil {
			return revision.TagResult{Failure: err.Error()}
		}
		written = append(written, tag)
	}
	return revision.TagResult{Written: strings.Join(written, ", ")}
}

func (c *Tags) drop(key types.NamespacedName) {
	if job := c.jobs.get(key); job != nil {
		job.cancel()
		c.jobs.forget(key)
	}
}
