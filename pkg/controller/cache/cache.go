// Package cache is the controllers' informer cache, indexed by config. It keeps a config from being synced
// until the informers have seen the controllers' own last write for it.
package cache

import (
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/utils/clock"
	"k8s.io/utils/lru"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	appslisters "github.com/dc-apiserver/dc-apiserver/pkg/generated/listers/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/ownership"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/policy"
	"github.com/dc-apiserver/dc-apiserver/pkg/restore"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout"
)

const (
	byConfig = "config"
	byPod    = "pod"
	// recheck is the requeue while an informer lags behind a write. Its event normally comes first.
	recheck = time.Second
)

// Cache holds configs, ReplicationControllers, their pods, helper pods (deployers and hooks) and the pods' warning events.
// Callers must copy an object before they change it.
type Cache struct {
	Configs     toolscache.Indexer
	Controllers toolscache.Indexer
	Pods        toolscache.Indexer
	Helpers     toolscache.Indexer
	Warnings    toolscache.Indexer
	// Services stays empty in a deployer pod.
	Services toolscache.Indexer
	// Policies returns the ReleasePolicies that select a namespace.
	Policies func(namespace string) policy.Set

	clock   clock.PassiveClock
	started time.Time
	// stopping has the UIDs of the deployer and hook pods that were lately seen to end or to terminate gracefully.
	stopping *lru.Cache
	// orphaning has the UIDs of the configs that were lately seen being deleted without their dependents.
	orphaning *lru.Cache

	lock sync.Mutex
	// unseen holds the resource version of our last write to each store, until the informer has seen it.
	unseen    map[types.NamespacedName]map[toolscache.Indexer]string
	writtenAt map[written]time.Time
	disturbed map[types.NamespacedName]time.Time
}

// New returns an empty cache.
func New(clock clock.PassiveClock) *Cache {
	indexed := func(indexers toolscache.Indexers) toolscache.Indexer {
		return toolscache.NewIndexer(toolscache.DeletionHandlingMetaNamespaceKeyFunc, indexers)
	}
	return &Cache{
		Configs:     indexed(namespaceIndex()),
		Controllers: indexed(configIndex(configOfRC)),
		Pods:        indexed(configIndex(configOfPod)),
		Helpers:     indexed(configIndex(configOfHelper)),
		Warnings:    indexed(warningIndex()),
		Services:    indexed(namespaceIndex()),
		Policies:    func(string) policy.Set { return nil },
		clock:       clock,
		started:     clock.Now(),
		stopping:    lru.New(maxStoppingHelpers),
		orphaning:   lru.New(maxOrphaningConfigs),
		unseen:      map[types.NamespacedName]map[toolscache.Indexer]string{},
		writtenAt:   map[written]time.Time{},
		disturbed:   map[types.NamespacedName]time.Time{},
	}
}

// Now is the time on the planner's clock.
func (c *Cache) Now() time.Time { return c.clock.Now() }

// Config returns the config, or nil.
func (c *Cache) Config(key types.NamespacedName) *appsv1.DeploymentConfig {
	found, _, _ := c.Configs.GetByKey(key.String())
	config, _ := found.(*appsv1.DeploymentConfig)
	return config
}

// ConfigsIn returns the configs of a namespace, or of all if it is empty, in no order.
func (c *Cache) ConfigsIn(namespace string) []*appsv1.DeploymentConfig {
	configs, _ := appslisters.NewDeploymentConfigLister(c.Configs).DeploymentConfigs(namespace).List(labels.Everything())
	return configs
}

// ServicesIn returns the Services of a namespace. They have little more than their selectors.
func (c *Cache) ServicesIn(namespace string) []*corev1.Service {
	return lookUp[*corev1.Service](c.Services, toolscache.NamespaceIndex, namespace)
}

// ControllersOf returns the ReplicationControllers that are named like the config's revisions, whoever owns them.
func (c *Cache) ControllersOf(key types.NamespacedName) []*corev1.ReplicationController {
	return lookUpAs(c.Controllers, byConfig, key.String(), wholeRC)
}

// OutlinesOf is ControllersOf without unpacking. A revision that is not rolling out may lack its pod template and
// its encoded config, so never use the result for an update.
func (c *Cache) OutlinesOf(key types.NamespacedName) []*corev1.ReplicationController {
	return lookUp[*corev1.ReplicationController](c.Controllers, byConfig, key.String())
}

// RollsOut reports whether the config has an unfinished revision that matches. Unlike Plan, it unpacks nothing.
func (c *Cache) RollsOut(key types.NamespacedName, matches func(*revision.Revision) bool) bool {
	return slices.ContainsFunc(c.OutlinesOf(key), func(rc *corev1.ReplicationController) bool {
		r := revision.From(rc)
		return r.Phase().Active() && matches(r)
	})
}

// AtRest is true only if the planner has nothing to do for the config. Unlike Plan, it unpacks nothing.
func (c *Cache) AtRest(key types.NamespacedName) bool {
	config := c.Config(key)
	return config != nil && len(c.HelpersOf(key)) == 0 && rollout.AtRest(config, revision.Owned(config, c.OutlinesOf(key)))
}

// HelpersOf returns the deployer and hook pods that name one of the config's revisions.
func (c *Cache) HelpersOf(key types.NamespacedName) []*corev1.Pod {
	return lookUp[*corev1.Pod](c.Helpers, byConfig, key.String())
}

// Plan is Gather, but also skips a config that has orphans to adopt or waits for a restore.
// Some of its revisions are missing then, and the planner would scale up an old one.
func (c *Cache) Plan(key types.NamespacedName, sync func(rollout.Input) (time.Duration, error)) (time.Duration, error) {
	return c.Gather(key, func(in rollout.Input) (time.Duration, error) {
		switch {
		case restore.Waiting(in.Config):
			return 0, nil // The status update that ends the wait requeues the config.
		case in.Orphans > 0:
			return recheck, nil
		}
		return sync(in)
	})
}

// Gather calls sync with the planner's input for a config. It skips the call if the cache has not yet seen our last
// write for that config, or if the config is deleted or terminating.
func (c *Cache) Gather(key types.NamespacedName, sync func(rollout.Input) (time.Duration, error)) (time.Duration, error) {
	if c.lags(key) {
		return recheck, nil
	}
	config := c.Config(key)
	if config == nil || config.DeletionTimestamp != nil {
		c.forget(key)
		return 0, nil
	}
	return sync(c.Input(config))
}

// Input gathers what the cache holds for a config.
func (c *Cache) Input(config *appsv1.DeploymentConfig) rollout.Input {
	key := KeyOf(config)
	controllers := c.ControllersOf(key)
	in := rollout.Input{
		Config: config, Revisions: revision.Owned(config, controllers), Helpers: c.HelpersOf(key), Policies: c.Policies(config.Namespace),
		Warnings: map[types.UID]string{}, Since: c.since(key), UpdatedAt: c.lastWrite(key, c.Controllers), Now: c.clock.Now(),
	}
	in.HookSeenStopping = c.hookSeenStopping(in.Revisions.Newest())
	// Leave out the pods of ReplicationControllers that the config does not own. Those of a deleted revision count until they stop.
	foreign := sets.New[types.UID]()
	for _, rc := range controllers {
		if !ownership.BelongsTo(rc, config) && rc.DeletionTimestamp == nil {
			foreign.Insert(rc.UID)
			if ownership.Orphaned(rc) && revision.From(rc).Labelled() {
				in.Orphans++
			}
		}
	}
	in.Pods = slices.DeleteFunc(lookUp[*corev1.Pod](c.Pods, byConfig, key.String()), func(pod *corev1.Pod) bool {
		return foreign.Has(metav1.GetControllerOfNoCopy(pod).UID)
	})
	for _, pod := range slices.Concat(in.Pods, in.Helpers) {
		if revision.PodHealthy(pod) || revision.PodEnded(pod) {
			continue
		}
		if events := lookUp[*corev1.Event](c.Warnings, byPod, string(pod.UID)); len(events) > 0 {
			newest := slices.MaxFunc(events, func(a, b *corev1.Event) int { return a.LastTimestamp.Compare(b.LastTimestamp.Time) })
			in.Warnings[pod.UID] = newest.Message
		}
	}
	return in
}

// KeyOf is the key under which a config is queued.
func KeyOf(config *appsv1.DeploymentConfig) types.NamespacedName {
	return types.NamespacedName{Namespace: config.Namespace, Name: config.Name}
}

// lookUp returns the objects under an index key, sorted by name.
func lookUp[T metav1.Object](store toolscache.Indexer, index, key string) []T {
	return lookUpAs(store, index, key, outlineOf[T])
}

func lookUpAs[T metav1.Object](store toolscache.Indexer, index, key string, convert func(cached any) T) []T {
	found, err := store.ByIndex(index, key)
	utilruntime.Must(err) // Only an unknown index fails.
	objects := make([]T, len(found))
	for i, object := range found {
		objects[i] = convert(object)
	}
	slices.SortFunc(objects, func(a, b T) int { return strings.Compare(a.GetName(), b.GetName()) })
	return objects
}
