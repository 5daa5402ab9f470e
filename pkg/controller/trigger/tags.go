package trigger

import (
	"context"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller/cache"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller/request"
	"github.com/dc-apiserver/dc-apiserver/pkg/image"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout/executor"
)

// Tags carries out tagImages hooks in the background, and stores each outcome on its revision.
type Tags struct {
	Cache    *cache.Cache
	Executor *executor.Executor
	Locator  *image.Locator
	// Wake asks for another sync of the config.
	Wake func(types.NamespacedName)

	runner request.Runner[revision.TagResult]
}

var _ controller.Syncer = (*Tags)(nil)

// Sync starts the hook that the config's rollout waits for, or stores its outcome.
func (c *Tags) Sync(ctx context.Context, key types.NamespacedName) (time.Duration, error) {
	return c.runner.Sync(ctx, key, request.Kind[revision.TagResult]{
		Cache: c.Cache, Wake: c.Wake, Pending: c.pending,
		MayAsk: func(key types.NamespacedName) bool { return c.Cache.RollsOut(key, rollout.AwaitsTags) },
	})
}

func (c *Tags) pending(in rollout.Input) *request.Request[revision.TagResult] {
	asked := rollout.PendingTags(in)
	if asked == nil {
		return nil
	}
	return &request.Request[revision.TagResult]{
		ID: asked.Try, NotBefore: asked.NotBefore,
		Failed: func(err error) revision.TagResult { return revision.TagResult{Failure: err.Error()} },
		Record: func(ctx context.Context, result revision.TagResult) error {
			return c.Executor.Run(ctx, in.Config, asked.Answer(result))
		},
		Perform: func(ctx context.Context) revision.TagResult { return c.tag(ctx, in.Config, asked) },
	}
}

func (c *Tags) tag(ctx context.Context, config *appsv1.DeploymentConfig, asked *rollout.TagRequest) revision.TagResult {
	var written []string
	for _, hook := range asked.Tags {
		tag, err := c.Locator.TagImage(ctx, config, asked.Revision.Spec.Template, hook)
		if err != nil {
			return revision.TagResult{Failure: err.Error()}
		}
		written = append(written, tag)
	}
	return revision.TagResult{Written: strings.Join(written, ", ")}
}
