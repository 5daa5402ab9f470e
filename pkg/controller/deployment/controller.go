// Package deployment takes revisions from New to Complete or Failed, goes back after a failure,
// and keeps the serving revision at its size. Package rollout makes every decision.
package deployment

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/dc-apiserver/dc-apiserver/pkg/controller"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller/snapshot"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout/executor"
)

// Controller is the deployment controller.
type Controller struct {
	Cache    *snapshot.Cache
	Executor *executor.Executor
	Deployer rollout.DeployerSettings
}

var _ controller.Syncer = (*Controller)(nil)

// Watches lists the kinds whose changes call for a sync.
var Watches = []snapshot.Kind{snapshot.Config, snapshot.Revision, snapshot.Pod, snapshot.Helper}

// Sync takes the next steps of a config's rollout.
func (c *Controller) Sync(ctx context.Context, key types.NamespacedName) (time.Duration, error) {
	return c.Cache.Plan(key, func(in rollout.Input) (time.Duration, error) {
		plan := rollout.Plan(in, c.Deployer)
		return plan.After, c.Executor.Run(ctx, in.Config, plan.Steps...)
	})
}
