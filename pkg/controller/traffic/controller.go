// Package traffic gives a revision its own Service, keeps its pods out of the user's Services, and steers the user's routes
// as its rollout asks. It records on the revision what is in effect, and hands everything back afterwards.
package traffic

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/dc-apiserver/dc-apiserver/pkg/controller"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller/cache"
	"github.com/dc-apiserver/dc-apiserver/pkg/limits/writebudget"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/traffic"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout/executor"
)

const (
	// Poll: no event fires for endpoints, nodes, or a user's object that has no label of ours yet.
	endpointsRecheck = 250 * time.Millisecond
	userRecheck      = 2 * time.Second
	restingRecheck   = 10 * time.Second
)

// Controller is the traffic controller.
type Controller struct {
	Cache    *cache.Cache
	Executor *executor.Executor
	Cluster  Cluster
}

var _ controller.Syncer = (*Controller)(nil)

// Delays maps each watched kind to the delay between its change and the sync.
var Delays = map[cache.Kind]time.Duration{cache.Config: 0, cache.Revision: 0, cache.Pod: 100 * time.Millisecond, cache.Service: 100 * time.Millisecond}

// Sync steers for the config's current rollout, and cleans up after earlier ones. The config need not exist.
func (c *Controller) Sync(ctx context.Context, key types.NamespacedName) (time.Duration, error) {
	if config := c.Cache.Config(key); config == nil || config.DeletionTimestamp != nil {
		return c.newPass(key, rollout.Input{Now: c.Cache.Now()}).run(ctx)
	}
	return c.Cache.Plan(key, func(in rollout.Input) (time.Duration, error) {
		if in.Forged() {
			return 0, nil // The update that puts the revision right requeues the config.
		}
		return c.newPass(key, in).run(ctx)
	})
}

// budgetedCluster bounds the updates of an object that a webhook changes back each time. An update to a new value never waits.
type budgetedCluster struct {
	Cluster
	budget *writebudget.Budget
}

func (c budgetedCluster) Update(ctx context.Context, object *unstructured.Unstructured) (written *unstructured.Unstructured, _ error) {
	write := writebudget.Write{Namespace: object.GetNamespace(), Object: object.GetUID(), Milestone: string(asUserObject(object).live()), Bytes: len(traffic.Encode(object))}
	err := c.budget.Do(write, func() (err error) {
		written, err = c.Cluster.Update(ctx, object)
		return err
	})
	return written, err
}
