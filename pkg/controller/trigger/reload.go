package trigger

import (
	"context"
	"crypto/hmac"
	cryptorand "crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	utilvalidation "k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/kubernetes"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller/snapshot"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout"
	triggers "github.com/dc-apiserver/dc-apiserver/pkg/trigger"
)

const (
	// KeySecret is the Secret in the server's namespace that holds the key of the digests.
	KeySecret = "dc-apiserver-reload-key"
	keyField  = "key"
	// debounce is how long a change waits for others of the same apply, so that they make one rollout.
	debounce = time.Second
)

// Reload records on each config that asks for it a digest of its ConfigMaps and Secrets. The digests are
// keyed, and tied to the config, so reading them does not help to guess a value.
type Reload struct {
	Cache   *snapshot.Cache
	Editor  Editor
	Sources *Sources
	Host    kubernetes.Interface
	// Namespace is the server's own.
	Namespace string

	known   memory[*sourceCache]
	keyLock sync.Mutex
	key     []byte
}

// sourceCache saves reading a config's sources on every sync.
type sourceCache struct {
	uid      types.UID
	versions map[triggers.Source]string
	digests  map[triggers.Source]string
	// changedAt and version are from the first sight of a change that is not stored yet.
	changedAt time.Time
	version   int64
}

var _ controller.Syncer = (*Reload)(nil)

// Sync brings the config's record of its sources up to date.
func (c *Reload) Sync(ctx context.Context, key types.NamespacedName) (time.Duration, error) {
	config := c.Cache.Config(key)
	if config == nil || !triggers.Reloads(config) {
		c.known.forget(key)
		if config == nil || config.Annotations[extension.ReloadStateAnnotation] == "" {
			return 0, nil
		}
	}
	return c.Cache.Plan(key, func(in rollout.Input) (time.Duration, error) {
		known := c.known.get(key)
		if known == nil || known.uid != in.Config.UID {
			known = &sourceCache{uid: in.Config.UID}
			c.known.set(key, known)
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
		if err := store(ctx, c.Cache, c.Editor, in.Config, func(config *appsv1.DeploymentConfig) { triggers.RecordSources(config, seen) }); err != nil {
			return 0, err
		}
		known.changedAt = time.Time{}
		return 0, nil
	})
}

func (c *Reload) observe(ctx context.Context, config *appsv1.DeploymentConfig, known *sourceCache) (triggers.Observation, error) {
	key, err := c.loadKey(ctx)
	if err != nil {
		return triggers.Observation{}, fmt.Errorf("reading the Secret %s: %w", KeySecret, err)
	}
	versions, digests := map[triggers.Source]string{}, map[triggers.Source]string{}
	for source := range triggers.Sources(&config.Spec) {
		version := c.Sources.Version(config.Namespace, source)
		if before, read := known.versions[source]; read && before == version {
			versions[source], digests[source] = version, known.digests[source]
			continue
		}
		data, err := c.read(ctx, config.Namespace, source)
		if err != nil && !apierrors.IsNotFound(err) {
			return triggers.Observation{}, fmt.Errorf("reading %s: %w", source, err)
		}
		if versions[source], digests[source] = version, ""; err == nil {
			digests[source] = digest(key, fmt.Sprintf("%s %s %s", config.UID, source, data))
		}
		// A change that comes after a rollout has started is not covered by that rollout.
		if digests[source] != known.digests[source] {
			known.version = config.Status.LatestVersion
		}
	}
	known.versions, known.digests = versions, digests
	return triggers.Observation{Key: digest(key, "")[:8], Digests: digests}, nil
}

// read returns the object's data in a form that differs whenever the data does.
func (c *Reload) read(ctx context.Context, namespace string, source triggers.Source) (string, error) {
	if len(utilvalidation.IsDNS1123Subdomain(source.Name)) > 0 {
		return "", apierrors.NewNotFound(corev1.Resource(string(source.Kind)), source.Name)
	}
	if source.Kind == triggers.Secret {
		secret, err := c.Host.CoreV1().Secrets(namespace).Get(ctx, source.Name, metav1.GetOptions{})
		if err != nil {
			return "", err
		}
		return fmt.Sprintf("%q", secret.Data), nil
	}
	configMap, err := c.Host.CoreV1().ConfigMaps(namespace).Get(ctx, source.Name, metav1.GetOptions{})
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%q %q", configMap.Data, configMap.BinaryData), nil
}

func digest(key []byte, text string) string {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(text))
	return hex.EncodeToString(mac.Sum(nil)[:16])
}

func (c *Reload) loadKey(ctx context.Context) ([]byte, error) {
	c.keyLock.Lock()
	defer c.keyLock.Unlock()
	if c.key != nil {
		return c.key, nil
	}
	secrets := c.Host.CoreV1().Secrets(c.Namespace)
	secret, err := secrets.Get(ctx, KeySecret, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		secret, err = secrets.Create(ctx, &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Name: KeySecret}, Immutable: new(true), Data: map[string][]byte{keyField: []byte(cryptorand.Text())},
		}, metav1.CreateOptions{})
	}
	if err != nil {
		return nil, err
	}
	if len(secret.Data[keyField]) == 0 {
		return nil, errors.New("it has no key; delete it to have a new one made")
	}
	c.key = secret.Data[keyField]
	return c.key, nil
}
