// Package image turns tags into digests, and copies images, through their registries.
package image

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/x509"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/distribution/reference"
	"github.com/google/go-containerregistry/pkg/authn"
	imagename "github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	utilcache "k8s.io/apimachinery/pkg/util/cache"
	certutil "k8s.io/client-go/util/cert"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
)

const (
	lookupTimeout = 15 * time.Second
	copyTimeout   = 30 * time.Minute
	// perRegistry bounds the lookups that one registry has open. A slow one fills only its own places.
	perRegistry = 16
	// memory is how long an answer is kept for others who ask the same.
	memory = 10 * time.Minute
)

// Options are the operator's settings.
type Options struct {
	Policy Policy
	// CAFile holds CAs to trust beside the system's.
	CAFile string
	// DockerConfig is a file of credentials to try after a config's own.
	DockerConfig string
}

// Answer is what a tag pointed to, or why that is not known.
type Answer struct {
	// Image is REPOSITORY@DIGEST.
	Image   string
	Failure *Failure
	AskedAt time.Time
}

// Client talks to registries.
type Client struct {
	options   Options
	transport http.RoundTripper
	timeout   time.Duration
	// Observe hears the outcome of each request: a Reason, or "" for success.
	Observe func(operation string, outcome Reason)

	lookups *utilcache.Expiring
	holds   *utilcache.Expiring
	lock    sync.Mutex
	places  map[string]chan struct{}
}

// NewClient reads the CA file, if there is one.
func NewClient(options Options) (*Client, error) {
	roots, err := x509.SystemCertPool()
	if err != nil {
		return nil, err
	}
	if options.CAFile != "" {
		extra, err := certutil.CertsFromFile(options.CAFile)
		if err != nil {
			return nil, err
		}
		for _, ca := range extra {
			roots.AddCert(ca)
		}
	}
	return &Client{
		options: options, transport: newTransport(options.Policy, roots), timeout: lookupTimeout, Observe: func(string, Reason) {},
		lookups: utilcache.NewExpiring(), holds: utilcache.NewExpiring(), places: map[string]chan struct{}{},
	}, nil
}

// Resolve finds what a tag points to. An answer that anyone with the same credentials asked for after fresh will do.
func (c *Client) Resolve(ctx context.Context, tag string, keyring Keyring, fresh time.Time) Answer {
	ref, repository, err := c.parse(tag)
	if err != nil {
		return Answer{Failure: explain(err), AskedAt: time.Now()}
	}
	logins := keyring.loginsFor(ref.Context())
	shared := c.join(ref.Name()+" "+fingerprint(logins), fresh)
	shared.once.Do(func() {
		digest, failure := c.lookUp(context.WithoutCancel(ctx), ref, logins)
		if shared.answer.Failure = failure; failure == nil {
			shared.answer.Image = repository + "@" + digest
		}
	})
	return shared.answer
}

type lookup struct {
	once   sync.Once
	answer Answer
}

func (c *Client) join(key string, fresh time.Time) *lookup {
	c.lock.Lock()
	defer c.lock.Unlock()
	if found, ok := c.lookups.Get(key); ok && found.(*lookup).answer.AskedAt.After(fresh) {
		return found.(*lookup)
	}
	started := &lookup{answer: Answer{AskedAt: time.Now()}}
	c.lookups.Set(key, started, memory)
	return started
}

func (c *Client) lookUp(ctx context.Context, ref imagename.Reference, logins []authn.AuthConfig) (digest string, failure *Failure) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	places := c.placesAt(ref.Context().RegistryStr())
	select {
	case places <- struct{}{}:
		defer func() { <-places }()
	case <-ctx.Done():
		return "", explain(ctx.Err())
	}

	if file := c.options.DockerConfig; file != "" {
		if operator, err := operatorLogin(file, ref.Context()); err != nil {
			klog.FromContext(ctx).Error(err, "Cannot use the --registry-config", "registry", ref.Context().RegistryStr())
		} else if operator != (authn.AuthConfig{}) {
			logins = append(logins, operator)
		}
	}
	failure = c.withLogins(ctx, "resolve", ref, logins, func(options []remote.Option) error {
		found, err := remote.Head(ref, options...)
		if err == nil {
			digest = found.Digest.String()
		}
		return err
	})
	return digest, advise(failure, "add a pull secret to the template or its service account, or have the operator give the server credentials with --registry-config")
}

// Copy makes target a tag of the image source. It never uses the operator's credentials.
func (c *Client) Copy(ctx context.Context, source, target string, pull, push Keyring) *Failure {
	ctx, cancel := context.WithTimeout(ctx, copyTimeout)
	defer cancel()
	from, _, sourceErr := c.parse(source)
	to, _, targetErr := c.parse(target)
	if err := cmp.Or(sourceErr, targetErr); err != nil {
		return explain(err)
	}
	var image *remote.Descriptor
	failure := c.withLogins(ctx, "read", from, slices.Concat(pull, push).loginsFor(from.Context()), func(options []remote.Option) (err error) {
		image, err = remote.Get(from, options...)
		return err
	})
	if failure == nil {
		failure = c.withLogins(ctx, "push", to, push.loginsFor(to.Context()), func(options []remote.Option) error {
			return remote.Push(to, image, options...)
		})
	}
	return advise(failure, "name a Secret that may push in the annotation "+extension.PushSecretAnnotation)
}

// withLogins tries each login until one is let in, or none if there are none.
func (c *Client) withLogins(ctx context.Context, operation string, ref imagename.Reference, logins []authn.AuthConfig, request func([]remote.Option) error) (failure *Failure) {
	if len(logins) == 0 {
		logins = []authn.AuthConfig{{}}
	}
	for _, login := range logins {
		client := ref.Context().RegistryStr() + " " + fingerprint([]authn.AuthConfig{login})
		if held, ok := c.holds.Get(client); ok {
			return held.(*Failure)
		}
		auth := authn.Anonymous
		if login != (authn.AuthConfig{}) {
			auth = authn.FromConfig(login)
		}
		// Callers have their own back-off, so the library tries once.
		failure = explain(request([]remote.Option{
			remote.WithContext(ctx), remote.WithAuth(auth), remote.WithTransport(c.transport),
			remote.WithUserAgent("dc-apiserver"), remote.WithRetryBackoff(remote.Backoff{Steps: 1}),
		}))
		outcome := ptr.Deref(failure, Failure{})
		c.Observe(operation, outcome.Reason)
		if hold := time.Until(outcome.RetryAt); hold > 0 {
			c.holds.Set(client, failure, hold)
		}
		if outcome.Reason != Unauthorized {
			break
		}
	}
	return failure
}

// parse also returns the repository as Kubernetes writes it.
func (c *Client) parse(image string) (ref imagename.Reference, repository string, err error) {
	named, err := reference.ParseDockerRef(image)
	if err == nil {
		// This only offers plain HTTP. The transport decides.
		ref, err = imagename.ParseReference(named.String(), imagename.Insecure)
	}
	if err != nil {
		return nil, "", &Failure{Reason: NotConfigured, Message: "it is not an image's name: " + err.Error()}
	}
	return ref, named.Name(), c.options.Policy.checkRegistry(reference.Domain(named))
}

func (c *Client) placesAt(registry string) chan struct{} {
	c.lock.Lock()
	defer c.lock.Unlock()
	if c.places[registry] == nil {
		c.places[registry] = make(chan struct{}, perRegistry)
	}
	return c.places[registry]
}

func fingerprint(logins []authn.AuthConfig) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", logins)))
}

func advise(failure *Failure, advice string) *Failure {
	if failure == nil || failure.Reason != Unauthorized {
		return failure
	}
	return &Failure{Reason: Unauthorized, Message: failure.Message + "; " + advice}
}
