// Package image turns tags into digests, and copies images, through their registries.
package image

import (
	"cmp"
	"context"
	"crypto/sha256"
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
	"k8s.io/utils/ptr"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	"github.com/dc-apiserver/dc-apiserver/pkg/cabundle"
)

const (
	lookupTimeout = 15 * time.Second
	copyTimeout   = 30 * time.Minute
	// memory is how long the result of a lookup is cached.
	memory = 10 * time.Minute
	// maxLogins bounds the requests of one operation.
	maxLogins = 16
)

// Options are the operator's settings.
type Options struct {
	Policy Policy
	// CAFile holds CAs to trust beside the system's.
	CAFile string
	// DockerConfig is a file of credentials to try after a config's own.
	DockerConfig string
	// DockerConfigNamespaces may also read images' details and repositories' tags with it. "*" stands for all.
	DockerConfigNamespaces []string
}

// Answer is what a tag pointed to, or why that is not known.
type Answer struct {
	// Image is REPOSITORY@DIGEST.
	Image   string
	Failure *Failure
	AskedAt time.Time
	// Restored says that a restore has given the stream's tag this image.
	Restored bool
	// By is the user who moved the stream's tag, if one did.
	By string
}

// Client talks to registries.
type Client struct {
	options   Options
	transport http.RoundTripper
	timeout   time.Duration
	// Observe is called with the outcome of each request: a Reason, or "" for success.
	Observe func(operation string, outcome Reason)

	shares   *shares
	operator *operatorLogins
	// lookups is keyed by tag and logins, backoffs by registry and login, and plainHTTP and needsGET by registry.
	lookups, holds, plainHTTP, needsGET *utilcache.Expiring
	// lock makes finding or starting a lookup atomic.
	lock sync.Mutex
}

// NewClient reads the CA file, if there is one.
func NewClient(options Options) (*Client, error) {
	roots, err := cabundle.SystemAnd(options.CAFile)
	if err != nil {
		return nil, err
	}
	return &Client{
		options: options, transport: newTransport(options.Policy, roots), timeout: lookupTimeout, Observe: func(string, Reason) {},
		shares: newShares(), operator: newOperatorLogins(options.DockerConfig),
		lookups: utilcache.NewExpiring(), holds: utilcache.NewExpiring(), plainHTTP: utilcache.NewExpiring(), needsGET: utilcache.NewExpiring(),
	}, nil
}

// Copy makes target a tag of the image source. It never uses the operator's credentials. The caller sets the deadline.
func (c *Client) Copy(ctx context.Context, source, target string, pull, push Keyring) *Failure {
	from, fromRepository, sourceErr := c.parse(source)
	to, toRepository, targetErr := c.parse(target)
	if err := cmp.Or(sourceErr, targetErr); err != nil {
		return explain(err)
	}
	options := func(auth authn.Authenticator, route http.RoundTripper) []remote.Option {
		// Callers have their own back-off, so the library tries once.
		return []remote.Option{remote.WithContext(ctx), remote.WithAuth(auth), remote.WithTransport(route), remote.WithRetryBackoff(remote.Backoff{Steps: 1})}
	}
	var image *remote.Descriptor
	failure := c.withLogins(ctx, "read", from, slices.Concat(pull, push).loginsFor(fromRepository), func(auth authn.Authenticator, route http.RoundTripper) (err error) {
		image, err = remote.Get(from, options(auth, route)...)
		return err
	})
	if failure == nil {
		failure = c.withLogins(ctx, "push", to, push.loginsFor(toRepository), func(auth authn.Authenticator, route http.RoundTripper) error {
			return remote.Push(to, image, options(auth, route)...)
		})
	}
	return advise(failure, "name a Secret that may push in the annotation "+extension.PushSecretAnnotation)
}

// withLogins tries each login until the registry accepts one. Without logins it makes an anonymous request.
func (c *Client) withLogins(ctx context.Context, operation string, ref imagename.Reference, logins []authn.AuthConfig, request func(authn.Authenticator, http.RoundTripper) error) (failure *Failure) {
	if len(logins) == 0 {
		logins = []authn.AuthConfig{{}}
	}
	registry := ref.Context().RegistryStr()
	for _, login := range logins {
		client := registry + " " + fingerprint([]authn.AuthConfig{login})
		if held, ok := c.holds.Get(client); ok {
			return held.(*Failure)
		}
		auth := authn.Anonymous
		if login != (authn.AuthConfig{}) {
			auth = authn.FromConfig(login)
		}
		route := &registryRoute{next: c.transport, policy: c.options.Policy, registry: registry, plain: c.usesPlainHTTP(ctx, registry)}
		err := request(auth, route)
		c.noteScheme(route, err)
		failure = explain(err)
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
		ref, err = imagename.ParseReference(named.String())
	}
	if err != nil {
		return nil, "", &Failure{Reason: NotConfigured, Message: "it is not an image's name: " + err.Error()}
	}
	return ref, named.Name(), c.options.Policy.checkRegistry(reference.Domain(named))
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
