// Package deployment takes revisions from New to Complete or Failed, goes back after a failure,
// and keeps the serving revision at its size. Package rollout makes every decision.
package deployment

import (
	"cmp"
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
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
	// Wake, if set, asks for a sync of a config whose turn has come.
	Wake func(types.NamespacedName)

	turns turns
}

var _ controller.Syncer = (*Controller)(nil)

// Watches lists the kinds whose changes call for a sync.
var Watches = []snapshot.Kind{snapshot.Config, snapshot.Revision, snapshot.Pod, snapshot.Helper}

// Delays holds how long a change of some kinds waits for its sync. What a pod's event tells, its revision's next one
// mostly tells too, and each sync looks at all pods.
var Delays = map[snapshot.Kind]time.Duration{snapshot.Pod: 100 * time.Millisecond}

// Sync takes the next steps of a config's rollout.
func (c *Controller) Sync(ctx context.Context, key types.NamespacedName) (time.Duration, error) {
	if config := c.Cache.Config(key); config == nil || config.DeletionTimestamp != nil {
		c.passTurn(key, c.Cache.Now())
	}
	return c.Cache.Plan(key, func(in rollout.Input) (time.Duration, error) {
		in.Crowded = rollout.AwaitsStart(in) && !c.turns.take(key, in.Now)
		plan := rollout.Plan(in, c.Deployer)
		err := c.Executor.Run(ctx, in.Config, plan.Steps...)
		switch {
		case in.Crowded:
			// Nobody passes on a turn that runs out.
			return min(cmp.Or(plan.After, longestTurn), longestTurn), err
		case apierrors.IsConflict(err):
			// The next try is a moment away.
		case err == nil && len(plan.Steps) > 0:
			c.turns.hold(key, in.Now)
		case err != nil || !rollout.Backlogged(in):
			c.passTurn(key, in.Now)
		}
		return plan.After, err
	})
}

func (c *Controller) passTurn(from types.NamespacedName, now time.Time) {
	for _, next := range c.turns.leave(from, now) {
		if c.Wake != nil {
			c.Wake(next)
		}
	}
}
