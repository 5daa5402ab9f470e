package config

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/client-go/util/flowcontrol"
	"k8s.io/utils/clock"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller/cache"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller/configcopy"
	"github.com/dc-apiserver/dc-apiserver/pkg/limits/writebudget"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/history"
	"github.com/dc-apiserver/dc-apiserver/pkg/restore"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout"
	"github.com/dc-apiserver/dc-apiserver/pkg/status"
	"github.com/dc-apiserver/dc-apiserver/pkg/status/health"
)

// StatusWriter stores a config's status, history and authors, unless the config has changed since it was read.
type StatusWriter interface {
	WriteStatus(context.Context, *appsv1.DeploymentConfig) (*appsv1.DeploymentConfig, error)
}

// countRetry is the requeue of a status update that NewCountLimiter has held back.
const countRetry = time.Second

// countSpacing is the least time between a config's last status update and one that changes nothing but a healthy rollout's replica counts.
// It saves a seventh to a quarter of the writes of a single rollout in hack/bench.
const countSpacing = 500 * time.Millisecond

// NewCountLimiter rate-limits, over all configs, the status updates that change only a healthy rollout's replica counts.
// When many roll out at once, those counts lag instead of slowing them all. Any other update is made at once,
// and uses up the allowance too. With 50 rollouts at once, it saves a quarter of the writes in hack/bench.
func NewCountLimiter(clock clock.PassiveClock) flowcontrol.PassiveRateLimiter {
	const perSecond, burst = 2, 8
	return flowcontrol.NewTokenBucketPassiveRateLimiterWithClock(perSecond, burst, clock)
}

// nextConfig returns the config with its history and its status brought up to date.
func (c *Controller) nextConfig(in rollout.Input) *appsv1.DeploymentConfig {
	if history.Kept(in.Config) {
		h := in.History()
		h.StartClock(in.Revisions.Newest(), in.Now)
		h.Clear(in.Config, in.Revisions.Newest(), in.Policies, in.Now)
		in.Config = new(*in.Config)
		h.Store(in.Config)
		history.Renumber(in.Config, in.Revisions.Newest())
	}
	return withStatus(in.Config, status.Next(in, func() []*corev1.Service { return c.Cache.ServicesIn(in.Config.Namespace) }))
}

func withStatus(config *appsv1.DeploymentConfig, next appsv1.DeploymentConfigStatus) *appsv1.DeploymentConfig {
	updated := *config
	updated.Status = next
	return &updated
}

func sameHistory(a, b *appsv1.DeploymentConfig) bool {
	return a.Annotations[extension.HistoryAnnotation] == b.Annotations[extension.HistoryAnnotation]
}

// statusDelay is how long to put off writing this status. Only a change of replica counts is ever put off.
func (c *Controller) statusDelay(in rollout.Input, updated *appsv1.DeploymentConfig) time.Duration {
	old, next := &in.Config.Status, &updated.Status
	if equality.Semantic.DeepEqual(old, next) {
		return 0
	}
	mayWait := sameHistory(in.Config, updated) && !needsRevision(in.Config, in.Revisions) && onlyCountsDiffer(in.Config.Name, old, next)
	left := countSpacing - c.Cache.SinceConfigWrite(cache.KeyOf(in.Config))
	if mayWait && left > 0 && slices.EqualFunc(old.Conditions, next.Conditions, func(a, b appsv1.DeploymentCondition) bool { return a.Reason == b.Reason }) {
		return left
	}
	if allowed := c.CountUpdates.TryAccept(); mayWait && !allowed {
		return countRetry
	}
	return 0
}

// onlyCountsDiffer reports whether two statuses show the same unhindered rollout, with the same conditions true.
func onlyCountsDiffer(config string, old, next *appsv1.DeploymentConfigStatus) bool {
	return status.Unhindered(config, old) && status.Unhindered(config, next) && old.LatestVersion == next.LatestVersion && old.ObservedGeneration == next.ObservedGeneration &&
		slices.EqualFunc(old.Conditions, next.Conditions, func(a, b appsv1.DeploymentCondition) bool { return a.Type == b.Type && a.Status == b.Status })
}

// reportLosses sets the condition ConfigurationLost. It keeps the old one if the copies could not be read.
func reportLosses(next *appsv1.DeploymentConfigStatus, in rollout.Input, losses []configcopy.Loss, err error) {
	var message string
	switch refused, isRefused := errors.AsType[configcopy.RefusedError](err); {
	case isRefused:
		message = fmt.Sprintf("the copy %s of the %s was deleted, and cannot be made again: %v", refused.Copy, refused.Source, refused)
	case err != nil:
		return
	case len(losses) > 0:
		message = fmt.Sprintf(
			"new pods of %s lack their %s: its copy %s was deleted, and the source no longer has that data; restore either, or roll out the present data with 'kubectl dc latest %s'",
			losses[0].Revision, losses[0].Source, losses[0].Copy, in.Config.Name)
	}
	status.SetConfigurationLost(next, in.Now, message)
}

func (c *Controller) writeStatus(ctx context.Context, in rollout.Input, config *appsv1.DeploymentConfig) (written *appsv1.DeploymentConfig, err error) {
	if sameHistory(in.Config, config) && equality.Semantic.DeepEqual(in.Config.Status, config.Status) {
		return in.Config, nil
	}
	write := writebudget.Write{Namespace: config.Namespace, Object: config.UID, Part: "status", Milestone: milestone(config, in.Revisions.Newest()), Bytes: config.Size()}
	err = c.Budget.Do(write, func() error {
		written, err = c.Status.WriteStatus(ctx, config)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("writing the status: %w", err)
	}
	c.Cache.WroteConfig(written)
	return written, nil
}

// milestone is the status's writebudget.Write.Milestone. It changes with the spec and the rollout's progress, but not with pod readiness.
func milestone(config *appsv1.DeploymentConfig, newest *revision.Revision) string {
	reached := fmt.Sprint(config.Generation, config.Status.LatestVersion, restore.Waiting(config), health.AwaitsApproval(config), health.HeldByPolicy(config))
	if newest == nil {
		return reached
	}
	state, _ := newest.State()
	return fmt.Sprint(reached, newest.Milestone(), state.Step != nil && state.Step.AwaitsApproval, state.HeldBy() != "")
}
