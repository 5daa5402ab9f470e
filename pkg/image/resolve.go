package image

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	imagename "github.com/google/go-containerregistry/pkg/name"
	registryv1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"k8s.io/klog/v2"

	"github.com/dc-apiserver/dc-apiserver/pkg/panics"
)

// needsGETMemory is how long HEAD is skipped for a registry that gave no digest for it.
const needsGETMemory = time.Hour

var manifestTypes = []types.MediaType{
	types.OCIImageIndex, types.DockerManifestList, types.OCIManifestSchema1, types.DockerManifestSchema2, types.DockerManifestSchema1, types.DockerManifestSchema1Signed,
}

// resolveFor finds what a tag points to. It shares a lookup with the same tag and credentials that was started after fresh.
func (c *Client) resolveFor(ctx context.Context, namespace, tag string, readKeyring func(context.Context) (Keyring, error), fresh time.Time) Answer {
	failed := func(err error) Answer { return Answer{Failure: explain(err), AskedAt: time.Now()} }
	ref, repository, err := c.parse(tag)
	if err != nil {
		return failed(err)
	}
	logins, release, err := c.admit(ctx, namespace, ref, repository, readKeyring)
	if err != nil {
		return failed(err)
	}
	defer release()
	shared := c.join(ref.Name()+" "+fingerprint(logins), fresh)
	shared.once.Do(func() {
		var (
			digest  string
			failure *Failure
		)
		// Catch a panic here, or the callers that share the lookup would get neither an image nor a failure.
		if err := panics.Catch(ctx, func() { digest, failure = c.lookUp(context.WithoutCancel(ctx), ref, logins) }); err != nil {
			failure = explain(err)
		}
		if shared.answer.Failure = failure; failure == nil {
			shared.answer.Image = repository + "@" + digest
		}
	})
	return shared.answer
}

// admit waits until the namespace's limits allow a lookup, and only then reads its pull secrets.
func (c *Client) admit(ctx context.Context, namespace string, ref imagename.Reference, repository string, readKeyring func(context.Context) (Keyring, error)) (_ []authn.AuthConfig, release func(), err error) {
	waiting, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	if release, err = c.shares.awaitLookup(waiting, namespace, ref.Context().RegistryStr()); err != nil {
		return nil, nil, err
	}
	reading, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	keyring, err := readKeyring(reading)
	if err != nil {
		release()
		return nil, nil, err
	}
	return keyring.loginsFor(repository), release, nil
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
	failure = c.read(ctx, "resolve", ref, c.withOperatorLogin(ctx, ref, logins), func(ctx context.Context, authenticated http.RoundTripper) (err error) {
		digest, err = c.digestOf(ctx, &http.Client{Transport: authenticated}, ref)
		return err
	})
	return digest, advise(failure, "add a pull secret to the template or its service account, or have the operator give the server credentials with --registry-config")
}

// withOperatorLogin adds the operator's login, if there is one, after a tenant's.
func (c *Client) withOperatorLogin(ctx context.Context, ref imagename.Reference, logins []authn.AuthConfig) []authn.AuthConfig {
	registry := ref.Context().RegistryStr()
	if operator, err := c.operator.loginFor(ctx, registry); err != nil {
		klog.FromContext(ctx).Error(err, "Cannot use the --registry-config", "registry", registry)
	} else if operator != (authn.AuthConfig{}) {
		logins = append(logins, operator)
	}
	return logins
}

// read makes authenticated requests for a repository, within the registry's limit of concurrent lookups.
func (c *Client) read(ctx context.Context, operation string, ref imagename.Reference, logins []authn.AuthConfig, requests func(context.Context, http.RoundTripper) error) *Failure {
	registry := ref.Context().RegistryStr()
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	release, acquired := c.shares.openAtRegistry.Acquire(ctx, registry)
	if !acquired {
		return explain(ctx.Err())
	}
	defer release()
	return c.withLogins(ctx, operation, ref, logins, func(auth authn.Authenticator, route http.RoundTripper) error {
		authenticated, err := transport.NewWithContext(ctx, ref.Context().Registry, auth, route, []string{ref.Scope(transport.PullScope)})
		if err == nil {
			err = requests(ctx, authenticated)
		}
		return err
	})
}

var errNoDigest = errors.New("the answer to HEAD has no digest")

// digestOf prefers HEAD, which registries do not count as a pull.
func (c *Client) digestOf(ctx context.Context, client *http.Client, ref imagename.Reference) (string, error) {
	registry := ref.Context().RegistryStr()
	if _, needsGET := c.needsGET.Get(registry); needsGET {
		return requestDigest(ctx, client, http.MethodGet, ref)
	}
	digest, err := requestDigest(ctx, client, http.MethodHead, ref)
	var answer *transport.Error
	refusesHEAD := errors.As(err, &answer) &&
		slices.Contains([]int{http.StatusBadRequest, http.StatusForbidden, http.StatusMethodNotAllowed, http.StatusNotImplemented}, answer.StatusCode)
	if refusesHEAD || errors.Is(err, errNoDigest) {
		if digest, err = requestDigest(ctx, client, http.MethodGet, ref); err == nil {
			c.needsGET.Set(registry, nil, needsGETMemory)
		}
	}
	return digest, err
}

// requestDigest hashes a manifest as it arrives. The library would keep and decode it.
func requestDigest(ctx context.Context, client *http.Client, method string, ref imagename.Reference) (string, error) {
	address := url.URL{Scheme: "https", Host: ref.Context().RegistryStr(), Path: "/v2/" + ref.Context().RepositoryStr() + "/manifests/" + ref.Identifier()}
	request, err := http.NewRequestWithContext(ctx, method, address.String(), nil)
	if err != nil {
		return "", err
	}
	var accepted []string
	for _, mediaType := range manifestTypes {
		accepted = append(accepted, string(mediaType))
	}
	request.Header.Set("Accept", strings.Join(accepted, ","))
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if err := transport.CheckError(response, http.StatusOK); err != nil {
		return "", err
	}
	digest, err := registryv1.NewHash(response.Header.Get("Docker-Content-Digest"))
	switch pinned, byDigest := ref.(imagename.Digest); {
	case err != nil && method == http.MethodHead:
		return "", errNoDigest
	case err != nil && strings.HasPrefix(response.Header.Get("Content-Type"), "text/html"):
		return "", errors.New("a web page is no manifest")
	case byDigest:
		return pinned.DigestStr(), nil
	case err != nil:
		digest, _, err = registryv1.SHA256(response.Body)
	}
	return digest.String(), err
}
