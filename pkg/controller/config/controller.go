// Package config starts a revision when a trigger is due, claims and prunes revisions, and writes the config's status.
package config

import (
	"cmp"
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/record"
	"k8s.io/client-go/util/flowcontrol"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller/cache"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller/configcopy"
	appsclient "github.com/dc-apiserver/dc-apiserver/pkg/generated/clientset/versioned/typed/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/limits/writebudget"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/history"
	"github.com/dc-apiserver/dc-apiserver/pkg/restore"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout"
	"github.com/dc-apiserver/dc-apiserver/pkg/status"
	"github.com/dc-apiserver/dc-apiserver/pkg/status/health"
)

// Controller is the config controller.
type Controller struct {
	Cache           *cache.Cache
	Host            kubernetes.Interface
	Configs         appsclient.DeploymentConfigsGetter
	Status          StatusWriter
	CountUpdates    flowcontrol.PassiveRateLimiter
	Recorder        record.EventRecorder
	DefaultExecutor extension.Executor
	Copies          *configcopy.Keeper
	Namespaces      corelisters.NamespaceLister
	Budget          *writebudget.Budget
}

var _ controller.Syncer = (*Controller)(nil)

// Delays lists the kinds whose changes queue a sync, each with its delay.
var Delays = map[cache.Kind]time.Duration{
	cache.Config: 0, cache.Revision: 0, cache.Policy: 0,
	cache.Pod: podEventDelay, cache.Helper: podEventDelay, cache.Warning: podEventDelay, cache.Service: podEventDelay,
}

// namespaceRecheck is the requeue for a config whose namespace the informer has not seen yet.
const namespaceRecheck = 100 * time.Millisecond

const podEventDelay = 500 * time.Millisecond

// Sync brings a config's status and its set of revisions up to date.
func (c *Controller) Sync(ctx context.Context, key types.NamespacedName) (time.Duration, error) {
	sweepErr := c.sweep(ctx, key)
	after, err := c.Cache.Gather(key, func(in rollout.Input) (time.Duration, error) {
		namespace, err := c.Namespaces.Get(key.Namespace)
		if err != nil {
			return namespaceRecheck, nil //nolint:nilerr // The informer has yet to see a new namespace.
		}
		if claimed, err := c.claim(ctx, in, namespace.UID); claimed || err != nil {
			return 0, err
		}
		if restore.Waiting(in.Config) {
			if end := c.restoreWaitEnd(in); end.After(in.Now) {
				waiting := new(*in.Config)
				history.Renumber(waiting, in.Revisions.Newest())
				_, err := c.writeStatus(ctx, in, withStatus(waiting, status.AwaitingRevisions(in, end)))
				return end.Sub(in.Now), err
			}
			c.Cache.Disturbed(in.Config)
		}
		if in.Forged() {
			return 0, nil // The update that puts the revision right requeues the config.
		}
		if newest := in.Revisions.Newest(); newest != nil && newest.Phase() == revision.New && in.History().FitsNow(in.Config, newest, in.Policies) {
			return 0, c.deleteRevision(ctx, newest.ReplicationController) // The next sync creates it with the policies' plan.
		}
		// An error with the copies or the owner references must not block a rollout, so it is returned last.
		losses, copiesAfter, copiesErr := c.Copies.Maintain(ctx, configcopy.Upkeep{
			Config: in.Config, NamespaceUID: namespace.UID, Revisions: in.Revisions, Controllers: c.Cache.ControllersOf(key), Now: in.Now,
		})
		updated := c.nextConfig(in)
		reportLosses(&updated.Status, in, losses, copiesErr)
		delay := c.statusDelay(in, updated)
		if delay == 0 {
			err = c.apply(ctx, in, namespace.UID, updated)
		}
		ownersAfter, ownersErr := c.protect(ctx, in, namespace.UID)
		return controller.Soonest(delay, copiesAfter, ownersAfter, untilStatusChanges(in)), cmp.Or(err, copiesErr, ownersErr)
	})
	return after, cmp.Or(err, sweepErr)
}

// untilStatusChanges is the time until a first step without pods is over, or a freeze starts or ends. No event fires then.
func untilStatusChanges(in rollout.Input) time.Duration {
	if newest := in.Revisions.Newest(); newest == nil || !newest.Phase().Active() {
		return 0
	}
	return controller.Soonest(in.WaitBeforeStart().Until.Sub(in.Now), in.Policies.NextChange(in.Now))
}

func (c *Controller) apply(ctx context.Context, in rollout.Input, namespaceUID types.UID, updated *appsv1.DeploymentConfig) error {
	if needsRevision(updated, in.Revisions) {
		return c.createRevision(ctx, in, namespaceUID, updated)
	}
	config, err := c.writeStatus(ctx, in, updated)
	if err != nil {
		return err
	}
	if !health.AwaitsApproval(in.Config) && health.AwaitsApproval(config) && in.WaitBeforeStart().AwaitsApproval() {
		c.Recorder.Eventf(config, corev1.EventTypeNormal, appsv1.ReasonAwaitingApproval, "%s waits for approval before it starts", in.Revisions.Newest().Name)
	}
	if reconciling := config.Status.Condition(appsv1.DeploymentReconciling); !health.HeldByPolicy(in.Config) && health.HeldByPolicy(config) {
		c.Recorder.Eventf(config, corev1.EventTypeNormal, reconciling.Reason, "%s waits: %s", in.Revisions.Newest().Name, in.PolicyHold().Message)
	}
	return c.prune(ctx, config, in)
}
