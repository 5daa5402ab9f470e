package config

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/dc-apiserver/dc-apiserver/pkg/apierror"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/ownership"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/history"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout"
	"github.com/dc-apiserver/dc-apiserver/pkg/status"
	"github.com/dc-apiserver/dc-apiserver/pkg/trigger"
)

// needsRevision reports whether to create the revision for latestVersion, which is either new or has been deleted.
func needsRevision(config *appsv1.DeploymentConfig, revisions revision.List) bool {
	version := config.Status.LatestVersion
	return version > 0 && revisions.Get(version) == nil && !config.Spec.Paused && trigger.MissingImage(config) == nil
}

// createRevision stores latestVersion and the revision's entry in the history, and then creates the revision.
// In that order, a crash in between can neither start the rollout twice nor leave it without its gate.
func (c *Controller) createRevision(ctx context.Context, in rollout.Input, namespaceUID types.UID, config *appsv1.DeploymentConfig) error {
	r, err := revision.For(config, c.DefaultExecutor)
	if err != nil {
		return err
	}
	ownership.Protect(r, config, namespaceUID)
	controllers, h := c.Host.CoreV1().ReplicationControllers(config.Namespace), history.Of(config, in.Revisions)
	// An earlier try may have created it from an older form of the config. Its entry must then stay as it is.
	if h.Get(r.Number) != nil {
		found, err := controllers.Get(ctx, r.Name, metav1.GetOptions{})
		if apierror.IgnoreNotFound(err) != nil {
			return err
		}
		if err == nil && ownership.BelongsTo(found, config) {
			_, err = c.writeStatus(ctx, in, config)
			return err // The informer's event for it requeues the config.
		}
	}
	lost, attachErr := c.Copies.Attach(ctx, config, namespaceUID, in.Revisions, r)
	if attachErr == nil {
		if h, err = h.Add(config, in.Revisions, r, in.Policies, in.Now); err != nil {
			return err
		}
		h.StartClock(r, in.Now)
		h.Store(config)
	}
	if in.Config, err = c.writeStatus(ctx, in, config); err != nil {
		return err
	}
	if attachErr != nil {
		return c.reportUncreated(ctx, in, r, attachErr)
	}
	created, err := controllers.Create(ctx, r.ReplicationController, metav1.CreateOptions{})
	if err == nil {
		for _, source := range lost {
			c.Recorder.Eventf(config, corev1.EventTypeWarning, "SnapshotLost", "The copy of the %s has been deleted, so %s gets its present data", source, r.Name)
		}
		c.Cache.WroteRevision(created)
		c.Recorder.Eventf(config, corev1.EventTypeNormal, "DeploymentCreated", "Created %s: %s", r.Name, cmp.Or(r.Reason(), "it was missing"))
		return nil
	}
	if apierrors.IsAlreadyExists(err) {
		found, lookupErr := controllers.Get(ctx, r.Name, metav1.GetOptions{})
		if lookupErr != nil {
			return lookupErr
		}
		if ownership.BelongsTo(found, config) || ownership.LeftBehind(found, config) || found.DeletionTimestamp != nil {
			return nil // The informer's event for it requeues the config.
		}
		err = fmt.Errorf("a ReplicationController of that name exists and is not this config's; delete it, or label it %s=%s to have it adopted",
			revision.ConfigLabel, config.Name)
	}
	return c.reportUncreated(ctx, in, r, err)
}

func (c *Controller) reportUncreated(ctx context.Context, in rollout.Input, r *revision.Revision, err error) error {
	if apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		return nil
	}
	c.Recorder.Eventf(in.Config, corev1.EventTypeWarning, "DeploymentCreationFailed", "Cannot create %s: %v", r.Name, err)
	_, statusErr := c.writeStatus(ctx, in, withStatus(in.Config, status.CreationFailed(in, r.Name, err)))
	return errors.Join(fmt.Errorf("creating %s: %w", r.Name, err), statusErr)
}
