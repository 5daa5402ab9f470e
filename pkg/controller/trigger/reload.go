package trigger

import (
	"context"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	utilvalidation "k8s.io/apimachinery/pkg/util/validation"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller/cache"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller/configcopy"
	"github.com/dc-apiserver/dc-apiserver/pkg/references"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout"
	"github.com/dc-apiserver/dc-apiserver/pkg/serverkey"
	triggers "github.com/dc-apiserver/dc-apiserver/pkg/trigger"
)

// debounce is how long a change waits for others of the same apply, so that they make one rollout.
const debounce = time.Second

// Reload records digests of a config's ConfigMaps and Secrets on the config, if it has the reload annotation.
// The digests are HMACs that include the config's UID, so a reader cannot use them to guess a value.
type Reload struct {
	Cache   *cache.Cache
	Writer  *Writer
	Sources *Sources
	Store   configcopy.Store
	Key     serverkey.Source

	known controller.PerConfig[*sourceCache]
}

// sourceCache saves reading a config's sources on every sync.
type sourceCache struct {
	uid      types.UID
	readings map[references.Object]reading
	// changedAt is when a change that is not stored yet was first seen, and version is latestVersion at that time.
	changedAt time.Time
	version   int64
}

// reading is the digests of one version of a source. They are empty if it does not exist.
type reading struct {
	resourceVersion string
	usedKeys        []string
	all, used       string
}

var _ controller.Syncer = (*Reload)(nil)

// Sync brings the config's record of its sources up to date.
func (c *Reload) Sync(ctx context.Context, key types.NamespacedName) (time.Duration, error) {
	config := c.Cache.Config(key)
	if config == nil || !triggers.Reloads(config) {
		c.known.Forget(key)
		c.Writer.forget(key)
		if config == nil || config.Annotations[extension.ReloadStateAnnotation] == "" {
			return 0, nil
		}
	}
	return c.Cache.Plan(key, func(in rollout.Input) (time.Duration, error) {
		known := c.known.Get(key)
		if known == nil || known.uid != in.Config.UID {
			known = &sourceCache{uid: in.Config.UID}
			c.known.Set(key, known)
		}
		seen, err := c.observe(ctx, in.Config, known)
		if err != nil {
			return 0, err
		}
		if !triggers.RecordSources(in.Config.DeepCopy(), seen) {
			known.changedAt = time.Time{}
		} else if known.changedAt.IsZero() {
			known.changedAt, known.version = in.Now, in.Config.Status.LatestVersion
		}
		if wait := known.changedAt.Add(debounce).Sub(in.Now); wait > 0 {
			return wait, nil
		}
		seen.Version = known.version
		record := func(config *appsv1.DeploymentConfig) { triggers.RecordSources(config, seen) }
		if retry, err := c.Writer.store(ctx, in, record, func(*appsv1.DeploymentConfig) bool { return !known.changedAt.IsZero() }); retry > 0 || err != nil {
			return retry, err
		}
		known.changedAt = time.Time{}
		return 0, nil
	})
}

func (c *Reload) observe(ctx context.Context, config *appsv1.DeploymentConfig, known *sourceCache) (triggers.Observation, error) {
	key, err := c.Key(ctx)
	if err != nil {
		return triggers.Observation{}, err
	}
	seen := triggers.Observation{Key: key.Digest("")[:8], Digests: map[references.Object]string{}, UsedDigests: map[references.Object]string{}}
	readings, usedKeys := map[references.Object]reading{}, references.UsedKeys(config.Spec.Template)
	for source := range references.Required(config.Spec.Template) {
		current, wasRead := known.readings[source]
		if version := c.Sources.Version(config.Namespace, source); !wasRead || version != current.resourceVersion || !slices.Equal(usedKeys[source], current.usedKeys) {
			before := current
			current = reading{resourceVersion: version, usedKeys: usedKeys[source]}
			if err := c.read(ctx, config, source, key, &current); err != nil && !apierrors.IsNotFound(err) {
				return triggers.Observation{}, fmt.Errorf("reading %s: %w", source, err)
			}
			// A change that comes after a rollout has started is not covered by that rollout.
			if current.all != before.all && (current.used == "" || current.used != before.used) {
				known.version = config.Status.LatestVersion
			}
		}
		readings[source], seen.Digests[source], seen.UsedDigests[source] = current, current.all, current.used
	}
	known.readings = readings
	return seen, nil
}

// read fills in the digests. Do not change the text that is hashed: stored digests would differ, and every reloading config would roll out.
func (c *Reload) read(ctx context.Context, config *appsv1.DeploymentConfig, source references.Object, key serverkey.Key, into *reading) error {
	if len(utilvalidation.IsDNS1123Subdomain(source.Name)) > 0 {
		return nil
	}
	content, err := c.Store.Get(ctx, config.Namespace, source)
	if err != nil {
		return err
	}
	all, used := fmt.Sprintf("%q", content.Binary), quoteKeys(content.Binary, into.usedKeys)
	if source.Kind == references.ConfigMap {
		all, used = fmt.Sprintf("%q %s", content.Text, all), quoteKeys(content.Text, into.usedKeys)+used
	}
	if into.all = key.Digest(fmt.Sprintf("%s %s %s", config.UID, source, all)); len(into.usedKeys) > 0 {
		into.used = key.Digest(fmt.Sprintf("%s %s %q %s", config.UID, source, into.usedKeys, used))
	}
	return nil
}

func quoteKeys[Value string | []byte](data map[string]Value, keys []string) string {
	chosen := map[string]Value{}
	for _, key := range keys {
		if value, has := data[key]; has {
			chosen[key] = value
		}
	}
	return fmt.Sprintf("%q", chosen)
}
