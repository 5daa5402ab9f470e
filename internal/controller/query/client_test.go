package query

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
)

func standIn(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func answer(w http.ResponseWriter, kind, result string) {
	fmt.Fprintf(w, `{"status":"success","data":{"resultType":%q,"result":%s}}`, kind, result)
}

// ask queries for the namespace shop. An empty override leaves it with the operator's Prometheus.
func ask(t *testing.T, operators, override string) ([]float64, error) {
	token, namespaces := filepath.Join(t.TempDir(), "token"), cache.NewIndexer(cache.MetaNamespaceKeyFunc, nil)
	shop := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "shop", Annotations: map[string]string{extension.PrometheusAnnotation: override}}}
	client, err := NewClient(Options{URL: operators, TokenFile: token}, corelisters.NewNamespaceLister(namespaces))
	if err := errors.Join(err, namespaces.Add(shop), os.WriteFile(token, []byte("secret\n"), 0o600)); err != nil {
		t.Fatal(err)
	}
	return client.Values(t.Context(), "shop", `up{a="b&namespace=other"}`)
}

func TestTokenGoesOnlyToTheOperatorsPrometheus(t *testing.T) {
	expecting := func(authorization, value string) string {
		return standIn(t, func(w http.ResponseWriter, r *http.Request) {
			if got := r.Header.Get("Authorization"); got != authorization || r.FormValue("query") != `up{a="b&namespace=other"}` || !slices.Equal(r.Form["namespace"], []string{"shop"}) {
				t.Errorf("got %v with the authorization %q, want %q", r.Form, got, authorization)
			}
			answer(w, "scalar", `[0,"`+value+`"]`)
		})
	}
	operators := expecting("Bearer secret", "1")
	for override, want := range map[string]float64{"": 1, expecting("", "2"): 2} {
		if got, err := ask(t, operators, override); err != nil || !slices.Equal(got, []float64{want}) {
			t.Errorf("got %v, %v, want %v", got, err, want)
		}
	}
}

func TestUnusableAnswersAreErrors(t *testing.T) {
	elsewhere := standIn(t, func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") })
	for want, handler := range map[string]http.HandlerFunc{
		"307": func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, elsewhere, http.StatusTemporaryRedirect)
		},
		"503":         func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) },
		"not a range": func(w http.ResponseWriter, _ *http.Request) { answer(w, "matrix", "[]") },
		"larger than 1 MiB": func(w http.ResponseWriter, _ *http.Request) {
			answer(w, "vector", "["+strings.Repeat(" ", maxAnswerBytes)+"]")
		},
	} {
		if _, err := ask(t, standIn(t, handler), ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
