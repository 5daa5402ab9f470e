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
	"github.com/dc-apiserver/dc-apiserver/pkg/controller/cache"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout/executor"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout/podspec"
)

// Controller is the deployment controller.
type Controller struct {
	Cache    *cache.Cache
	Executor *executor.Executor
	Deployer podspec.DeployerSettings
	// Wake requeues a config that has been given a start slot.
	Wake func(types.NamespacedName)

	slots startSlots
}

var _ controller.Syncer = (*Controller)(nil)

// Delays maps each watched kind to the delay between its change and the sync. Most pod events are followed
// by a status update of their ReplicationController, and each sync walks all of the config's pods.
var Delays = map[cache.Kind]time.Duration{cache.Config: 0, cache.Revision: 0, cache.Helper: 0, cache.Policy: 0, cache.Pod: 100 * time.Millisecond}

// Sync plans a config's rollout and carries out the actions.
func (c *Controller) Sync(ctx context.Context, key types.NamespacedName) (time.Duration, error) {
	if config := c.Cache.Config(key); config == nil || config.DeletionTimestamp != nil {
		c.releaseSlot(key, c.Cache.Now())
	}
	if !c.slots.has(key) && c.Cache.AtRest(key) {
		return 0, nil
	}
	return c.Cache.Plan(key, func(in rollout.Input) (time.Duration, error) {
		in.LacksStartSlot = rollout.AwaitsStart(in) && !c.slots.take(key, in.Now)
		plan := rollout.Plan(in, c.Deployer)
		err := c.Executor.Run(ctx, in.Config, plan.Actions...)
		switch {
		case in.LacksStartSlot:
			// Requeue: no event fires when another config's start slot expires.
			return min(cmp.Or(plan.After, slotLifetime), slotLifetime), err
		case apierrors.IsConflict(err):
			// Keep the slot: the retry follows at once.
		case err == nil && len(plan.Actions) > 0:
			c.slots.hold(key, in.Now)
		case c.slots.has(key) && (err != nil || !rollout.Backlogged(in)):
			c.releaseSlot(key, in.Now)
		}
		return plan.After, err
	})
}

func (c *Controller) releaseSlot(from types.NamespacedName, now time.Time) {
	for _, next := range c.slots.leave(from, now) {
		c.Wake(next)
	}
}
