package cache

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	toolscache "k8s.io/client-go/tools/cache"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout/executor"
)

var _ executor.Journal = (*Cache)(nil)

// WroteConfig holds back plans for the config until the cache shows this write.
func (c *Cache) WroteConfig(config *appsv1.DeploymentConfig) {
	c.wrote(KeyOf(config), c.Configs, config)
}

// WroteRevision holds back plans for the revision's config until the cache shows this write.
func (c *Cache) WroteRevision(rc *corev1.ReplicationController) {
	c.wrote(configOfRC(rc), c.Controllers, rc)
}

// WroteHelper holds back plans for the pod's config until the cache shows this write.
func (c *Cache) WroteHelper(pod *corev1.Pod) { c.wrote(configOfHelper(pod), c.Helpers, pod) }

// written is the key for a config's objects in one store.
type written struct {
	config types.NamespacedName
	store  toolscache.Indexer
}

// SinceConfigWrite is the time since WroteConfig was last called for the config. It is very long if that never happened.
func (c *Cache) SinceConfigWrite(key types.NamespacedName) time.Duration {
	return c.clock.Since(c.lastWrite(key, c.Configs))
}

func (c *Cache) lastWrite(key types.NamespacedName, store toolscache.Indexer) time.Time {
	c.lock.Lock()
	defer c.lock.Unlock()
	return c.writtenAt[written{key, store}]
}

func (c *Cache) wrote(key types.NamespacedName, store toolscache.Indexer, object metav1.Object) {
	c.lock.Lock()
	defer c.lock.Unlock()
	c.writtenAt[written{key, store}] = c.clock.Now()
	if c.unseen[key] == nil {
		c.unseen[key] = map[toolscache.Indexer]string{}
	}
	if version := object.GetResourceVersion(); !older(version, c.unseen[key][store]) {
		c.unseen[key][store] = version
	}
}

// hostRecovery is how long the host's own controllers may back off before they watch again after an outage.
const hostRecovery = time.Minute

// AfterOutage restarts the timeouts of all rollouts. Call it before the first Plan.
func (c *Cache) AfterOutage() { c.started = c.clock.Now().Add(hostRecovery) }

// Disturbed restarts the timeout of a config's rollout, after a failed write or a restore.
func (c *Cache) Disturbed(config *appsv1.DeploymentConfig) {
	c.lock.Lock()
	defer c.lock.Unlock()
	c.disturbed[KeyOf(config)] = c.clock.Now().Add(hostRecovery)
}

func (c *Cache) lags(key types.NamespacedName) bool {
	c.lock.Lock()
	defer c.lock.Unlock()
	for store, version := range c.unseen[key] {
		if older(store.LastStoreSyncResourceVersion(), version) {
			return true
		}
	}
	delete(c.unseen, key)
	return false
}

func (c *Cache) since(key types.NamespacedName) time.Time {
	c.lock.Lock()
	defer c.lock.Unlock()
	if at, disturbed := c.disturbed[key]; disturbed {
		return at
	}
	return c.started
}

func (c *Cache) forget(key types.NamespacedName) {
	c.lock.Lock()
	defer c.lock.Unlock()
	delete(c.disturbed, key)
	for _, store := range []toolscache.Indexer{c.Configs, c.Controllers, c.Helpers} {
		delete(c.writtenAt, written{key, store})
	}
}

// older is false if either version is missing.
func older(version, than string) bool {
	order, err := resourceversion.CompareResourceVersion(version, than)
	return err == nil && order < 0
}
