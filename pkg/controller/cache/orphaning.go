package cache

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
)

// maxOrphaningConfigs bounds an LRU cache whose entries are needed only from a config's deletion to its next sync.
const maxOrphaningConfigs = 16384

// noteOrphaning remembers a deletion with --cascade=orphan. By the next sync the config and its finalizer may be gone.
func (c *Cache) noteOrphaning(config *appsv1.DeploymentConfig) {
	if config.DeletionTimestamp != nil && slices.Contains(config.Finalizers, metav1.FinalizerOrphanDependents) {
		c.orphaning.Add(config.UID, nil)
	}
}

// SeenOrphaning reports whether the config was seen being deleted with --cascade=orphan.
func (c *Cache) SeenOrphaning(config types.UID) bool {
	_, seen := c.orphaning.Get(config)
	return seen
}
