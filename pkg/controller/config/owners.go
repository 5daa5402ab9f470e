package config

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/dc-apiserver/dc-apiserver/pkg/apierror"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller/cache"
	"github.com/dc-apiserver/dc-apiserver/pkg/limits/writebudget"
	"github.com/dc-apiserver/dc-apiserver/pkg/ownership"
	"github.com/dc-apiserver/dc-apiserver/pkg/restore"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout"
)

// claim adopts the orphans that carry the config's label, releases the revisions that lost it, and reports whether there were any.
func (c *Controller) claim(ctx context.Context, in rollout.Input, namespaceUID types.UID) (bool, error) {
	config := in.Config
	var changed revision.List
	for _, rc := range c.Cache.ControllersOf(cache.KeyOf(config)) {
		// A backup tool that keeps owner references restores revisions that still name the config's old UID.
		restored := restore.Waiting(config) && ownership.LeftBehind(rc, config)
		switch r := revision.From(rc); {
		case rc.DeletionTimestamp != nil:
		case ownership.BelongsTo(rc, config) && !r.Labelled():
			r = r.Copy()
			ownership.Disown(r)
			changed = append(changed, r)
		case (ownership.Orphaned(rc) || restored) && r.Labelled():
			r = r.Copy()
			ownership.Protect(r, config, namespaceUID)
			r.NoteAdoption()
			changed = append(changed, r)
		}
	}
	if len(changed) == 0 {
		return false, nil
	}
	return true, c.changeOwners(ctx, config, changed)
}

// protect gives each revision its two owner references (see package ownership), and returns when to requeue. One is missing
// if an older server created the revision, the garbage collector removed it, or a deletion of the config failed halfway.
func (c *Controller) protect(ctx context.Context, in rollout.Input, namespaceUID types.UID) (after time.Duration, _ error) {
	var changed revision.List
	for _, r := range in.Revisions {
		due, wait := ownership.ProtectionDue(r, in.Config, in.Now)
		if after = max(after, wait); due {
			r = r.Copy()
			ownership.Protect(r, in.Config, namespaceUID)
			changed = append(changed, r)
		}
	}
	if len(changed) == 0 {
		return after, nil
	}
	return after, c.changeOwners(ctx, in.Config, changed)
}

func (c *Controller) changeOwners(ctx context.Context, config *appsv1.DeploymentConfig, changed revision.List) error {
	// Read the config live: adopting for one that is being deleted would have the garbage collector delete its orphans.
	live, err := c.liveConfig(ctx, cache.KeyOf(config))
	if live == nil || live.UID != config.UID || live.DeletionTimestamp != nil {
		return err
	}
	return c.updateOwners(ctx, changed)
}

func (c *Controller) updateOwners(ctx context.Context, changed revision.List) error {
	for _, r := range changed {
		err := c.Budget.Do(writebudget.Write{Namespace: r.Namespace, Object: r.UID, Part: "owners", Bytes: r.ReplicationController.Size()}, func() error {
			written, err := c.Host.CoreV1().ReplicationControllers(r.Namespace).Update(ctx, r.ReplicationController, metav1.UpdateOptions{})
			if err == nil {
				c.Cache.WroteRevision(written)
			}
			return err
		})
		if err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("changing the owners of %s: %w", r.Name, err)
		}
	}
	return nil
}

// liveConfig reads the config past the cache. It returns nil if there is none.
func (c *Controller) liveConfig(ctx context.Context, key types.NamespacedName) (*appsv1.DeploymentConfig, error) {
	live, err := c.Configs.DeploymentConfigs(key.Namespace).Get(ctx, key.Name, metav1.GetOptions{})
	if err != nil {
		return nil, apierror.IgnoreNotFound(err)
	}
	return live, nil
}
