package config

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/ownership"
	"github.com/dc-apiserver/dc-apiserver/pkg/restore"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// sweep deletes the revisions and copies that still have their Namespace as an owner after their config's deletion, since the
// garbage collector will not. They were created during the deletion, or the request failed to remove that owner.
func (c *Controller) sweep(ctx context.Context, key types.NamespacedName) error {
	config := c.Cache.Config(key)
	if config != nil && restore.Waiting(config) {
		return nil
	}
	if err := c.sweepRevisions(ctx, key, config); err != nil || config != nil {
		return err
	}
	staying := slices.DeleteFunc(c.Cache.ControllersOf(key), func(rc *corev1.ReplicationController) bool {
		return !ownership.Orphaned(rc) && !c.Cache.SeenOrphaning(ownership.ConfigUID(rc))
	})
	return c.Copies.Sweep(ctx, key, staying, func() (bool, error) {
		live, err := c.liveConfig(ctx, key)
		return live == nil && err == nil, err
	})
}

func (c *Controller) sweepRevisions(ctx context.Context, key types.NamespacedName, cached *appsv1.DeploymentConfig) error {
	leftBehind := func(rc *corev1.ReplicationController) bool {
		return rc.DeletionTimestamp == nil && ownership.LeftBehind(rc, cached)
	}
	if !slices.ContainsFunc(c.Cache.OutlinesOf(key), leftBehind) {
		return nil
	}
	// The cache may not show a new config yet.
	live, err := c.liveConfig(ctx, key)
	if err != nil || live != nil && restore.Waiting(live) {
		return err
	}
	for _, rc := range c.Cache.ControllersOf(key) {
		switch {
		case !leftBehind(rc) || !ownership.LeftBehind(rc, live):
		case c.Cache.SeenOrphaning(ownership.ConfigUID(rc)):
			orphan := revision.From(rc).Copy()
			ownership.Disown(orphan)
			err = c.updateOwners(ctx, revision.List{orphan})
		default:
			err = c.deleteRevision(ctx, rc)
		}
		if err != nil {
			return fmt.Errorf("clearing up %s, whose config is gone: %w", rc.Name, err)
		}
	}
	return nil
}
