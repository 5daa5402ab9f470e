// Package config starts a revision when a trigger is due, claims and prunes revisions, and writes the config's status.
package config

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/record"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller/snapshot"
	appsclient "github.com/dc-apiserver/dc-apiserver/pkg/generated/clientset/versioned/typed/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout"
	"github.com/dc-apiserver/dc-apiserver/pkg/trigger"
)

// Controller is the config controller.
type Controller struct {
	Cache           *snapshot.Cache
	Host            kubernetes.Interface
	Configs         appsclient.DeploymentConfigsGetter
	Recorder        record.EventRecorder
	DefaultExecutor extension.Executor
}

var _ controller.Syncer = (*Controller)(nil)

// Watches lists the kinds whose changes call for a sync.
var Watches = []snapshot.Kind{snapshot.Config, snapshot.Revision, snapshot.Pod, snapshot.Helper, snapshot.Warning}

// Sync brings a config's status and its set of revisions up to date.
func (c *Controller) Sync(ctx context.Context, key types.NamespacedName) (time.Duration, error) {
	return c.Cache.Plan(key, func(in rollout.Input) (time.Duration, error) { return 0, c.sync(ctx, in) })
}

func (c *Controller) sync(ctx context.Context, in rollout.Input) error {
	if claimed, err := c.claim(ctx, in); claimed || err != nil {
		return err
	}
	// The version is stored before its revision is made, so that a crash between the two repeats nothing.
	config, err := c.writeStatus(ctx, in.Config, nextStatus(in))
	if err != nil {
		return err
	}
	if needsRevision(config, in.Revisions) {
		return c.createRevision(ctx, in, config)
	}
	return c.prune(ctx, config, in.Revisions)
}

func (c *Controller) writeStatus(ctx context.Context, config *appsv1.DeploymentConfig, status appsv1.DeploymentConfigStatus) (*appsv1.DeploymentConfig, error) {
	if equality.Semantic.DeepEqual(config.Status, status) {
		return config, nil
	}
	next := *config
	next.Status = status
	written, err := c.Configs.DeploymentConfigs(config.Namespace).UpdateStatus(ctx, &next, metav1.UpdateOptions{})
	if err != nil {
		return nil, fmt.Errorf("writing the status: %w", err)
	}
	c.Cache.WroteConfig(written)
	return written, nil
}

// needsRevision also holds for a latest revision that was deleted.
func needsRevision(config *appsv1.DeploymentConfig, revisions revision.List) bool {
	version := config.Status.LatestVersion
	return version > 0 && revisions.Get(version) == nil && !config.Spec.Paused && trigger.MissingImage(config) == nil
}

func (c *Controller) createRevision(ctx context.Context, in rollout.Input, config *appsv1.DeploymentConfig) error {
	r, err := revision.For(config, c.DefaultExecutor)
	if err != nil {
		return err
	}
	controllers := c.Host.CoreV1().ReplicationControllers(config.Namespace)
	created, err := controllers.Create(ctx, r.ReplicationController, metav1.CreateOptions{})
	if err == nil {
		c.Cache.WroteRevision(created)
		c.Recorder.Eventf(config, corev1.EventTypeNormal, "DeploymentCreated", "Created %s: %s", r.Name, cmp.Or(r.Reason(), "it was missing"))
		return nil
	}
	if apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		return nil
	}
	if apierrors.IsAlreadyExists(err) {
		found, lookupErr := controllers.Get(ctx, r.Name, metav1.GetOptions{})
		if lookupErr != nil {
			return lookupErr
		}
		if metav1.IsControlledBy(found, config) || found.DeletionTimestamp != nil {
			return nil // The cache's next event tells of it.
		}
		err = fmt.Errorf("a ReplicationController of that name exists and is not this config's; delete it, or label it %s=%s to have it adopted",
			revision.ConfigLabel, config.Name)
	}

	status := *config.Status.DeepCopy()
	report(&status, in.Now, creationFailed(r.Name, err))
	c.Recorder.Eventf(config, corev1.EventTypeWarning, "DeploymentCreationFailed", "Cannot create %s: %v", r.Name, err)
	_, statusErr := c.writeStatus(ctx, config, status)
	return errors.Join(fmt.Errorf("creating %s: %w", r.Name, err), statusErr)
}
