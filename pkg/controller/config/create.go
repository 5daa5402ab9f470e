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

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/ownership"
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

func (c *Controller) createRevision(ctx context.Context, in rollout.Input, namespaceUID types.UID, config *appsv1.DeploymentConfig) error {
	r, err := revision.For(config, c.DefaultExecutor)
	if err != nil {
		return err
	}
	ownership.Protect(r, config, namespaceUID)
	controllers := c.Host.CoreV1().ReplicationControllers(config.Namespace)
	in.Config = config
	lost, err := c.Copies.Attach(ctx, config, namespaceUID, in.Revisions, r)
	if err != nil {
		return c.reportUncreated(ctx, in, r, err)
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
	_, statusErr := c.writeStatus(ctx, in, status.CreationFailed(in, r.Name, err))
	return errors.Join(fmt.Errorf("creating %s: %w", r.Name, err), statusErr)
}
