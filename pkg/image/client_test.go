package image

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/utils/ptr"

	testregistry "github.com/dc-apiserver/dc-apiserver/test/registry"
)

func start(t *testing.T) *testregistry.Registry {
	r := testregistry.Start()
	t.Cleanup(r.Stop)
	return r
}

func clientOf(t *testing.T, options Options, allowed ...string) *Client {
	options.Policy.Allowed = allowed
	client, err := NewClient(options)
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func keyringOf(dockerConfigs ...[]byte) (keyring Keyring) {
	for _, content := range dockerConfigs {
		keyring = append(keyring, loginsOf(&corev1.Secret{Data: map[string][]byte{corev1.DockerConfigJsonKey: content}})...)
	}
	return keyring
}

func write(t *testing.T, name string, content []byte) string {
	file := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(file, content, 0o700); err != nil {
		t.Fatal(err)
	}
	return file
}

// expect checks that the answer is this image, or a failure of this reason that gives nothing away.
func expect[T string | Reason](t *testing.T, answer Answer, want T) {
	t.Helper()
	failure := ptr.Deref(answer.Failure, Failure{})
	if answer.Image+string(failure.Reason) != string(want) || strings.Contains(failure.Message, "secret body") || strings.Contains(failure.Message, testregistry.Password) {
		t.Fatalf("got %q and %+v, want %s", answer.Image, failure, want)
	}
}

func TestResolveSharesOneRequest(t *testing.T) {
	r := start(t)
	client, pushed, before := clientOf(t, Options{}, r.Host), r.Push(t, "shop/app:latest"), time.Now()
	heads := r.Count("HEAD /v2/shop/app/manifests/latest")
	for range 3 {
		expect(t, client.resolve(t.Context(), r.Host+"/shop/app", nil, before), pushed)
	}
	if got := r.Count("HEAD /v2/shop/app/manifests/latest") - heads; got != 1 {
		t.Errorf("%d requests, want 1", got)
	}
	pushed = r.Push(t, "shop/app:latest")
	expect(t, client.resolve(t.Context(), r.Host+"/shop/app:latest", nil, time.Now()), pushed)
	expect(t, client.resolve(t.Context(), r.Host+"/shop/app:none", nil, before), NotFound)
}

func TestCredentials(t *testing.T) {
	r := start(t)
	r.Private.Store(true)
	pushed, tag, before := r.Push(t, "app:1"), r.Host+"/app:1", time.Now()
	right, wrong := r.DockerConfig(testregistry.Password), r.DockerConfig("wrong")

	client := clientOf(t, Options{}, r.Host)
	expect(t, client.resolve(t.Context(), tag, keyringOf(wrong, right), before), pushed)
	expect(t, client.resolve(t.Context(), tag, nil, before), Unauthorized)
	expect(t, client.resolve(t.Context(), tag, keyringOf(bytes.ReplaceAll(right, []byte(r.Host), []byte(r.Host+"/other"))), before), Unauthorized)

	helper := write(t, "docker-credential-test", fmt.Appendf(nil, "#!/bin/sh\necho '{\"Username\":%q,\"Secret\":%q}'", testregistry.User, testregistry.Password))
	t.Setenv("PATH", filepath.Dir(helper))
	viaHelper := []byte(`{"credsStore":"test"}`)
	expect(t, client.resolve(t.Context(), tag, keyringOf(viaHelper), time.Now()), Unauthorized)
	for _, content := range [][]byte{right, viaHelper} {
		operator := clientOf(t, Options{DockerConfig: write(t, "config.json", content)}, r.Host)
		expect(t, operator.resolve(t.Context(), tag, keyringOf(wrong), before), pushed)
		expect(t, Answer{Failure: operator.Copy(t.Context(), pushed, r.Host+"/app:prod", nil, nil)}, Unauthorized)
	}
}

func TestTooManyRequestsHoldsTheWholeRegistry(t *testing.T) {
	r := start(t)
	r.Break(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "600")
		http.Error(w, "secret body", http.StatusTooManyRequests)
	})
	client := clientOf(t, Options{}, r.Host)
	for _, tag := range []string{"/app:1", "/app:1", "/other:1"} {
		expect(t, client.resolve(t.Context(), r.Host+tag, nil, time.Now()), Throttled)
	}
	if got := r.Count("/manifests/"); got != 1 {
		t.Errorf("%d requests, want 1", got)
	}
}

func TestHangingRegistryTimesOut(t *testing.T) {
	r := start(t)
	r.Break(testregistry.Hang)
	client := clientOf(t, Options{}, r.Host)
	client.timeout = 200 * time.Millisecond
	answer := client.resolve(t.Context(), r.Host+"/app:1", nil, time.Now())
	if expect(t, answer, Unavailable); !strings.Contains(answer.Failure.Message, "in time") {
		t.Error(answer.Failure)
	}
}

func TestUnlistedLoopbackIsNeverReached(t *testing.T) {
	listed, unlisted := start(t), start(t)
	client := clientOf(t, Options{}, "*", listed.Host)
	expect(t, client.resolve(t.Context(), unlisted.Host+"/app:1", nil, time.Now()), NotAllowed)
	listed.Break(func(w http.ResponseWriter, request *http.Request) {
		http.Redirect(w, request, "http://"+unlisted.Host+request.URL.Path, http.StatusTemporaryRedirect)
	})
	expect(t, client.resolve(t.Context(), listed.Host+"/app:1", nil, time.Now()), NotAllowed)
	if got := unlisted.Count(""); got != 0 {
		t.Errorf("it got %d requests", got)
	}
}

func TestPrivateCA(t *testing.T) {
	r := start(t)
	digest := strings.TrimPrefix(r.Push(t, "app:1"), r.Host)
	secure, trusting := startSecure(t, r)
	host := secure.Listener.Addr().String()
	expect(t, clientOf(t, Options{}, host).resolve(t.Context(), host+"/app:1", nil, time.Now()), Unavailable)
	expect(t, clientOf(t, trusting, host).resolve(t.Context(), host+"/app:1", nil, time.Now()), host+digest)
}

func TestCopyToAnotherRegistry(t *testing.T) {
	from, to := start(t), start(t)
	to.Private.Store(true)
	client, pushed, login := clientOf(t, Options{}, from.Host, to.Host), from.Push(t, "app:1"), keyringOf(to.DockerConfig(testregistry.Password))
	if failure := client.Copy(t.Context(), pushed, to.Host+"/app:prod", nil, login); failure != nil {
		t.Fatal(failure)
	}
	expect(t, client.resolve(t.Context(), to.Host+"/app:prod", login, time.Now()), strings.Replace(pushed, from.Host, to.Host, 1))
}

func TestOperatorsCredentialsGiveOnlyDigestsUnlessListed(t *testing.T) {
	r := start(t)
	r.Private.Store(true)
	pushed, file := r.Push(t, "app:1"), write(t, "config.json", r.DockerConfig(testregistry.Password))
	for listed, wantOpen := range map[string]bool{"other": false, "shop": true, "*": true} {
		locator := &Locator{Client: clientOf(t, Options{DockerConfig: file, DockerConfigNamespaces: []string{listed}}, r.Host), Secrets: noSecrets{}}
		expect(t, locator.Import(t.Context(), "shop", r.Host+"/app:1", time.Now()), pushed)
		details, _ := locator.Inspect(t.Context(), "shop", pushed)
		tags, _ := locator.ListTags(t.Context(), "shop", r.Host+"/app")
		if hasConfig := len(details.Config.Config.Labels) > 0; hasConfig != wantOpen || (len(tags) > 0) != wantOpen {
			t.Errorf("with %q listed, got the configuration %+v and the tags %v", listed, details.Config.Config, tags)
		}
	}
}

type noSecrets struct{ corev1client.SecretInterface }

func (s noSecrets) Secrets(string) corev1client.SecretInterface { return s }

func (noSecrets) List(context.Context, metav1.ListOptions) (*corev1.SecretList, error) {
	return &corev1.SecretList{}, nil
}

func TestPanicFailsALookupForAllWhoJoin(t *testing.T) {
	r := start(t)
	client, before := clientOf(t, Options{}, r.Host), time.Now()
	client.Observe = func(string, Reason) { panic("a fault") }
	for range 2 {
		expect(t, client.resolve(t.Context(), r.Host+"/app:1", nil, before), Unavailable)
	}
}

// resolve asks with a fixed keyring.
func (c *Client) resolve(ctx context.Context, tag string, keyring Keyring, fresh time.Time) Answer {
	return c.resolveFor(ctx, "", tag, func(context.Context) (Keyring, error) { return keyring, nil }, fresh)
}
