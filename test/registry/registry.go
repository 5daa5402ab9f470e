// Package registry runs an image registry on the loopback address, with faults that a test can switch on.
package registry

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/go-containerregistry/pkg/authn"
	imagename "github.com/google/go-containerregistry/pkg/name"
	ggcrregistry "github.com/google/go-containerregistry/pkg/registry"
	registryv1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

// The login of a registry that needs one.
const (
	User     = "robot"
	Password = "s3cret-password"
)

// Registry is a running registry.
type Registry struct {
	// Host is its address and port.
	Host string
	// Private has it ask for the login.
	Private atomic.Bool

	inner    http.Handler
	lock     sync.Mutex
	fault    http.HandlerFunc
	requests []string
	stop     func()
}

// Start runs a registry until Stop.
func Start() *Registry {
	r := &Registry{inner: ggcrregistry.New(ggcrregistry.Logger(log.New(io.Discard, "", 0)))}
	server := httptest.NewServer(r)
	r.Host, r.stop = server.Listener.Addr().String(), func() { server.CloseClientConnections(); server.Close() }
	return r
}

// Stop ends the registry.
func (r *Registry) Stop() { r.stop() }

// Break has fault answer every request for a manifest, until it is called with nil.
func (r *Registry) Break(fault http.HandlerFunc) {
	r.lock.Lock()
	defer r.lock.Unlock()
	r.fault = fault
}

// Hang is a fault that never answers.
func Hang(_ http.ResponseWriter, request *http.Request) { <-request.Context().Done() }

// Count is how many requests, each as "METHOD PATH", have had this text.
func (r *Registry) Count(text string) int {
	r.lock.Lock()
	defer r.lock.Unlock()
	return len(slices.DeleteFunc(slices.Clone(r.requests), func(request string) bool { return !strings.Contains(request, text) }))
}

func (r *Registry) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	r.lock.Lock()
	r.requests = append(r.requests, request.Method+" "+request.URL.Path)
	fault := r.fault
	r.lock.Unlock()
	switch user, password, _ := request.BasicAuth(); {
	case r.Private.Load() && (user != User || password != Password):
		w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
		http.Error(w, "secret body", http.StatusUnauthorized)
	case fault != nil && strings.Contains(request.URL.Path, "/manifests/"):
		fault(w, request)
	case strings.HasSuffix(request.URL.Path, "/tags/list"):
		r.listTags(w, request)
	default:
		r.inner.ServeHTTP(w, request)
	}
}

// listTags adds the link to the next page, which the library's registry leaves out.
func (r *Registry) listTags(w http.ResponseWriter, request *http.Request) {
	answer := httptest.NewRecorder()
	r.inner.ServeHTTP(answer, request)
	var page remote.Tags
	if size := request.FormValue("n"); json.Unmarshal(answer.Body.Bytes(), &page) == nil && strconv.Itoa(len(page.Tags)) == size {
		w.Header().Set("Link", fmt.Sprintf(`<%s?n=%s&last=%s>; rel="next"`, request.URL.Path, size, page.Tags[len(page.Tags)-1]))
	}
	w.WriteHeader(answer.Code)
	_, _ = answer.Body.WriteTo(w) // A client that has gone needs no answer.
}

// Push writes a new multi-platform image that exposes the port 8080 to REPOSITORY:TAG, and returns it as HOST/REPOSITORY@DIGEST.
func (r *Registry) Push(t testing.TB, tag string) string {
	t.Helper()
	var index registryv1.ImageIndex = empty.Index
	for _, architecture := range []string{"arm64", "amd64"} {
		image, err := random.Image(64, 1)
		if err == nil {
			image, err = mutate.Config(image, registryv1.Config{ExposedPorts: map[string]struct{}{"8080/tcp": {}}, Labels: map[string]string{"architecture": architecture}})
		}
		if err != nil {
			t.Fatal(err)
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: registryv1.Descriptor{Platform: &registryv1.Platform{OS: "linux", Architecture: architecture}}})
	}
	ref, err := imagename.NewTag(r.Host + "/" + tag)
	if err != nil {
		t.Fatal(err)
	}
	digest, err := index.Digest()
	if err = errors.Join(err, remote.WriteIndex(ref, index, remote.WithAuth(&authn.Basic{Username: User, Password: Password}))); err != nil {
		t.Fatal(err)
	}
	return ref.Context().Name() + "@" + digest.String()
}

// DockerConfig is a config.json with a login to this registry.
func (r *Registry) DockerConfig(password string) []byte {
	return fmt.Appendf(nil, `{"auths":{"http://%s":{"auth":%q}}}`, r.Host, base64.StdEncoding.EncodeToString([]byte(User+":"+password)))
}
