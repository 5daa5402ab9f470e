// Package config starts a revision when a trigger is due, claims and prunes revisions, and writes the config's status.
package config

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/record"
	"k8s.io/client-go/util/flowcontrol"
	"k8s.io/utils/clock"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller/cache"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller/configcopy"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller/deployment"
	appsclient "github.com/dc-apiserver/dc-apiserver/pkg/generated/clientset/versioned/typed/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/limits/writebudget"
	"github.com/dc-apiserver/dc-apiserver/pkg/restore"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout"
)

// StatusWriter stores a config's status, unless the config has changed since it was read.
type StatusWriter interface {
	WriteStatus(context.Context, *appsv1.DeploymentConfig) (*appsv1.DeploymentConfig, error)
}

// routineDelay is the requeue of a status update that RoutineAllowance has held back.
const routineDelay = time.Second

// countSpacing is the least time between a config's last status update and one that changes nothing but a healthy rollout's replica counts.
const countSpacing = 500 * time.Millisecond

// RoutineAllowance rate-limits, over all configs, the status updates that change only a healthy rollout's replica counts.
// When many roll out at once, those counts lag instead of slowing them all. Any other update is made at once,
// and uses up the allowance too.
func RoutineAllowance(clock clock.PassiveClock) flowcontrol.PassiveRateLimiter {
	const perSecond, burst = 2, 8
	return flowcontrol.NewTokenBucketPassiveRateLimiterWithClock(perSecond, burst, clock)
}

// Controller is the config controller.
type Controller struct {
	Cache           *cache.Cache
	Host            kubernetes.Interface
	Configs         appsclient.DeploymentConfigsGetter
	Status          StatusWriter
	Routine         flowcontrol.PassiveRateLimiter
	Recorder        record.EventRecorder
	DefaultExecutor extension.Executor
	// Deployments, if set, may start a revision's rollout before the revision is created.
	Deployments *deployment.Controller
	Copies      *configcopy.Keeper
	Namespaces  corelisters.NamespaceLister
	Budget      *writebudget.Budget
}

var _ controller.Syncer = (*Controller)(nil)

// Delays has the kinds whose changes call for a sync, and how long that sync is delayed. Pod events only explain
// why a rollout waits, so many of them can share one.
var Delays = map[cache.Kind]time.Duration{
	cache.Config: 0, cache.Revision: 0, cache.Pod: podEventDelay, cache.Helper: podEventDelay, cache.Warning: podEventDelay,
}

// Watches lists those kinds.
var Watches = slices.Sorted(maps.Keys(Delays))

// namespaceRecheck is the requeue for a config whose namespace the cache does not show yet.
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
			if status, left := c.awaitRevisions(in); left > 0 {
				_, err := c.writeStatus(ctx, in, in.Config, status)
				return left, err
			}
			c.Cache.Disturbed(in.Config)
		}
		// Trouble with the copies or the owner references holds up no rollout.
		losses, copiesAfter, copiesErr := c.Copies.Maintain(ctx, configcopy.Upkeep{
			Config: in.Config, NamespaceUID: namespace.UID, Revisions: in.Revisions, Controllers: c.Cache.ControllersOf(key), Now: in.Now,
		})
		status := nextStatus(in)
		reportLosses(&status, in, losses, copiesErr)
		delay := c.statusDelay(in, &status)
		if delay == 0 {
			err = c.apply(ctx, in, namespace.UID, status)
		}
		ownersAfter, ownersErr := c.protect(ctx, in, namespace.UID)
		return cmp.Or(delay, copiesAfter, ownersAfter), cmp.Or(err, copiesErr, ownersErr)
	})
	return after, cmp.Or(err, sweepErr)
}

// statusDelay is how long the update to this status waits, or zero.
func (c *Controller) statusDelay(in rollout.Input, status *appsv1.DeploymentConfigStatus) time.Duration {
	old := &in.Config.Status
	if equality.Semantic.DeepEqual(old, status) {
		return 0
	}
	mayWait := !needsRevision(in.Config, in.Revisions) && routine(old, status)
	left := countSpacing - c.Cache.SinceConfigWrite(cache.KeyOf(in.Config))
	if mayWait && left > 0 && slices.EqualFunc(old.Conditions, status.Conditions, func(a, b appsv1.DeploymentCondition) bool { return a.Reason == b.Reason }) {
		return left
	}
	if allowed := c.Routine.TryAccept(); mayWait && !allowed {
		return routineDelay
	}
	return 0
}

func (c *Controller) apply(ctx context.Context, in rollout.Input, namespaceUID types.UID, status appsv1.DeploymentConfigStatus) error {
	// The version is stored before its revision is made, so that a crash between the two repeats nothing.
	config, err := c.writeStatus(ctx, in, in.Config, status)
	if err != nil {
		return err
	}
	if needsRevision(config, in.Revisions) {
		return c.createRevision(ctx, in, namespaceUID, config)
	}
	return c.prune(ctx, config, in)
}

func (c *Controller) writeStatus(ctx context.Context, in rollout.Input, config *appsv1.DeploymentConfig, status appsv1.DeploymentConfigStatus) (written *appsv1.DeploymentConfig, err error) {
	if equality.Semantic.DeepEqual(config.Status, status) {
		return config, nil
	}
	next := *config
	next.Status = status
	write := writebudget.Write{Namespace: config.Namespace, Object: config.UID, Part: "status", Milestone: milestone(&next, in.Revisions.Newest()), Bytes: next.Size()}
	err = c.Budget.Do(write, func() error {
		written, err = c.Status.WriteStatus(ctx, &next)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("writing the status: %w", err)
	}
	c.Cache.WroteConfig(written)
	return written, nil
}

// milestone has what a user or a rollout changes, and nothing that follows the health of pods.
func milestone(config *appsv1.DeploymentConfig, newest *revision.Revision) string {
	reached := fmt.Sprint(config.Generation, config.Status.LatestVersion, restore.Waiting(config))
	if newest == nil {
		return reached
	}
	state, _ := newest.State()
	return fmt.Sprint(reached, newest.Milestone(), state.Step != nil && state.Step.AwaitsApproval, state.HeldBy() != "")
}
