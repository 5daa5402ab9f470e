package image

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	imagename "github.com/google/go-containerregistry/pkg/name"
)

// go-containerregistry alone would decode a manifest of 100 MiB, and follow redirects for ever.
const (
	maxManifestBytes = 1 << 20
	maxRedirects     = 10
)

// registryRoute is the transport of one operation. It overrides two choices of go-containerregistry, which has no options for them.
// The library races HTTP against HTTPS at private addresses, so the scheme is set here. It also refuses a token service or a
// redirect at a private IP address, so it is given a made-up host name, and our Policy checks the real address.
type registryRoute struct {
	next     http.RoundTripper
	policy   Policy
	registry string
	plain    bool

	// aliases maps a made-up host to the *url.URL with the real scheme and host.
	aliases sync.Map
}

var realmParameter = regexp.MustCompile(`(?i)\brealm="?(https?://[^",\s]*)`)

var nextPage = regexp.MustCompile(`<([^>]*)>[^<]*\brel="?next`)

func (r *registryRoute) RoundTrip(asked *http.Request) (*http.Response, error) {
	first, redirects := asked, 0
	for ; first.Response != nil; redirects++ {
		first = first.Response.Request
	}
	if redirects > maxRedirects {
		return nil, &Failure{Reason: Unavailable, Message: fmt.Sprintf("the registry redirects more than %d times", maxRedirects)}
	}
	request := asked.Clone(asked.Context())
	request.Header.Set("User-Agent", "dc-apiserver")
	if actual, isAlias := r.aliases.Load(asked.URL.Host); isAlias {
		request.URL.Scheme, request.URL.Host, request.Host = actual.(*url.URL).Scheme, actual.(*url.URL).Host, ""
	} else if r.isRegistry(asked.URL) {
		request.URL.Scheme = r.scheme()
	}
	response, err := r.next.RoundTrip(request)
	if refused := policyError(""); !r.isRegistry(asked.URL) && (errors.As(err, &refused) || errors.Is(err, errPlainHTTP)) {
		return nil, policyError(fmt.Sprintf("the registry's token service or redirect leads to %s: %v", request.URL.Host, cmp.Or(refused, policyError(errPlainHTTP.Error()))))
	}
	if err != nil {
		return nil, err
	}
	if request.Method == http.MethodGet && slices.Contains([]string{"manifests", "tags"}, path.Base(path.Dir(first.URL.Path))) {
		response.Body = http.MaxBytesReader(nil, response.Body, maxManifestBytes)
	}
	response.Request = asked
	if err := r.rewriteAddresses(asked.URL, response.Header); err != nil {
		return nil, errors.Join(err, response.Body.Close())
	}
	return response, nil
}

func (r *registryRoute) scheme() string {
	if r.plain {
		return "http"
	}
	return "https"
}

func (r *registryRoute) isRegistry(address *url.URL) bool {
	standardPort := ":443"
	if r.plain {
		standardPort = ":80"
	}
	return strings.EqualFold(strings.TrimSuffix(address.Host, standardPort), strings.TrimSuffix(r.registry, standardPort))
}

func (r *registryRoute) rewriteAddresses(asked *url.URL, header http.Header) error {
	if location, err := url.Parse(header.Get("Location")); err == nil && location.Host != "" {
		header.Set("Location", r.forLibrary(location))
	}
	// The library follows the link to the next page of tags only with the scheme that it would have chosen itself.
	if found := nextPage.FindStringSubmatch(header.Get("Link")); found != nil {
		next, linkErr := url.Parse(found[1])
		registry, err := imagename.NewRegistry(r.registry)
		if err = cmp.Or(linkErr, err); err != nil {
			return err
		}
		next.Scheme, next.Host, next.Path = registry.Scheme(), r.registry, asked.ResolveReference(next).Path
		header.Set("Link", "<"+next.String()+">")
	} else {
		header.Del("Link")
	}
	challenges := header.Values("WWW-Authenticate")
	for i, challenge := range challenges {
		found := realmParameter.FindStringSubmatch(challenge)
		if found == nil || !strings.Contains(strings.ToLower(challenge), "bearer") {
			continue
		}
		realm, err := url.Parse(found[1])
		if err != nil {
			return err
		}
		if realm.Scheme == "http" && !r.plain && !r.isRegistry(realm) && !r.policy.lists(realm.Host) {
			return policyError(fmt.Sprintf(
				"the registry speaks TLS, but its token service %s does not, and is not among the server's --allowed-registries", realm.Host))
		}
		challenges[i] = strings.Replace(challenge, found[1], r.forLibrary(realm), 1)
	}
	return nil
}

// forLibrary rewrites an address so that the library accepts it. RoundTrip maps it back.
func (r *registryRoute) forLibrary(actual *url.URL) string {
	shown := *actual
	if shown.Scheme, shown.Host = "https", r.registry; !r.isRegistry(actual) {
		shown.Host = fmt.Sprintf("%.16x.invalid", sha256.Sum256([]byte(actual.Scheme+"://"+actual.Host)))
		r.aliases.Store(shown.Host, &url.URL{Scheme: cmp.Or(actual.Scheme, r.scheme()), Host: actual.Host})
	}
	return shown.String()
}
