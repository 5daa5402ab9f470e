package deployer

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/dc-apiserver/dc-apiserver/pkg/controller"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller/cache"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout/executor"
)

// Controller drives one revision. Its loop has one worker.
type Controller struct {
	Driver   rollout.Driver
	Cache    *cache.Cache
	Executor *executor.Executor
	// Show gets each state of the revision, and End the verdict, once.
	Show func(*revision.Revision)
	End  func(rollout.Verdict)

	over bool
}

var _ controller.Syncer = (*Controller)(nil)

// Sync takes the next steps of the rollout.
func (c *Controller) Sync(ctx context.Context, key types.NamespacedName) (time.Duration, error) {
	if c.over {
		return 0, nil
	}
	if config := c.Cache.Config(key); config == nil || config.DeletionTimestamp != nil {
		c.end(rollout.Verdict{Err: fmt.Errorf("the config %s does not exist", key)})
		return 0, nil
	}
	return c.Cache.Plan(key, func(in rollout.Input) (time.Duration, error) {
		if target := in.Revisions.Newest(); target != nil && target.Name == c.Driver.Revision {
			c.Show(target)
		}
		plan, verdict := rollout.Drive(in, c.Driver)
		// The verdict counts once nothing is left to write, so its last lines are stored and shown.
		if verdict.Over && len(plan.Steps) == 0 {
			c.end(verdict)
		}
		return plan.After, c.Executor.Run(ctx, in.Config, plan.Steps...)
	})
}

func (c *Controller) end(verdict rollout.Verdict) {
	c.over = true
	c.End(verdict)
}
