// Package deployerpod mirrors a deployer pod's outcome onto its revision, makes way for another
// if the pod is lost, and removes the deployer and hook pods of revisions that are gone.
package deployerpod

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller/cache"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout/executor"
)

// Controller is the deployer pod controller.
type Controller struct {
	Cache    *cache.Cache
	Executor *executor.Executor
}

var _ controller.Syncer = (*Controller)(nil)

// Delays maps each watched kind to the delay between its change and the sync.
var Delays = map[cache.Kind]time.Duration{cache.Config: 0, cache.Revision: 0, cache.Helper: 0}

// Sync looks after the deployer and hook pods that are named for a config, which need not exist.
func (c *Controller) Sync(ctx context.Context, key types.NamespacedName) (time.Duration, error) {
	if err := c.removeOrphans(ctx, key); err != nil {
		return 0, err
	}
	if !c.Cache.RollsOut(key, func(r *revision.Revision) bool { return r.Executor() == extension.Pod }) {
		return 0, nil
	}
	return c.Cache.Plan(key, func(in rollout.Input) (time.Duration, error) {
		plan := rollout.MirrorDeployer(in)
		return plan.After, c.Executor.Run(ctx, in.Config, plan.Actions...)
	})
}

// removeOrphans covers what the garbage collector does not: a revision that was deleted without its dependents.
func (c *Controller) removeOrphans(ctx context.Context, key types.NamespacedName) error {
	for _, pod := range c.Cache.HelpersOf(key) {
		name := revision.HelperOf(pod)
		employs := func(rc *corev1.ReplicationController) bool {
			return rc.Name == name && (revision.From(rc).HasHelper(pod) || !pod.CreationTimestamp.Before(&rc.CreationTimestamp))
		}
		if name == "" || pod.DeletionTimestamp != nil || slices.ContainsFunc(c.Cache.OutlinesOf(key), employs) {
			continue
		}
		live, err := c.Executor.Host.CoreV1().ReplicationControllers(key.Namespace).Get(ctx, name, metav1.GetOptions{})
		if err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("looking for the revision of pod %s: %w", pod.Name, err)
		}
		if err == nil && employs(live) {
			continue
		}
		if err := c.Executor.DeletePod(ctx, rollout.DeletePod{Pod: pod}); err != nil {
			return err
		}
	}
	return nil
}
