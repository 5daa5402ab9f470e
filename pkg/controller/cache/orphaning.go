package cache

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
)

// maxOrphaningConfigs need only cover the time from a config's deletion to its next sync.
const maxOrphaningConfigs = 16384

// noteOrphaning sees each state of a config, whereas a sync may find only that the config is gone.
func (c *Cache) noteOrphaning(config *appsv1.DeploymentConfig) {
	if config.DeletionTimestamp != nil && slices.Contains(config.Finalizers, metav1.FinalizerOrphanDependents) {
		c.orphaning.Add(config.UID, nil)
	}
}

// SeenOrphaning reports whether a config was deleted with the wish to keep its dependents.
func (c *Cache) SeenOrphaning(config types.UID) bool {
	_, seen := c.orphaning.Get(config)
	return seen
}
