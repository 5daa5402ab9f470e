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

// Controller rolls out one revision. Its loop has one worker.
type Controller struct {
	Call     rollout.DeployerCall
	Cache    *cache.Cache
	Executor *executor.Executor
	// Show gets each state of the revision, and End is called once.
	Show func(*revision.Revision)
	End  func(rollout.Exit)

	over bool
}

var _ controller.Syncer = (*Controller)(nil)

// Sync plans the rollout and carries out the actions.
func (c *Controller) Sync(ctx context.Context, key types.NamespacedName) (time.Duration, error) {
	if c.over {
		return 0, nil
	}
	if config := c.Cache.Config(key); config == nil || config.DeletionTimestamp != nil {
		c.end(rollout.Exit{Err: fmt.Errorf("the config %s does not exist", key)})
		return 0, nil
	}
	return c.Cache.Plan(key, func(in rollout.Input) (time.Duration, error) {
		if target := in.Revisions.Newest(); target != nil && target.Name == c.Call.Revision {
			c.Show(target)
		}
		plan, exit := rollout.PlanInDeployer(in, c.Call)
		// Exit only when nothing is left to write, so that the last lines of the log are stored and shown.
		if exit.Now && len(plan.Actions) == 0 {
			c.end(exit)
		}
		return plan.After, c.Executor.Run(ctx, in.Config, plan.Actions...)
	})
}

func (c *Controller) end(exit rollout.Exit) {
	c.over = true
	c.End(exit)
}
