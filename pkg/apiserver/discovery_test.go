package apiserver

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"testing"

	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	restclient "k8s.io/client-go/rest"
)

func TestOnlyOurUnknownGroupsAreRefreshed(t *testing.T) {
	const resources = `"resources":[{"resource":"things","responseKind":{"kind":"Thing"},"scope":"Cluster"}]`
	const document = `{"apiVersion":"apidiscovery.k8s.io/v2","kind":"APIGroupDiscoveryList","items":[
		{"metadata":{"name":"metrics.k8s.io"},"versions":[{"version":"v1","freshness":"Stale"}]},
		{"metadata":{"name":"project.openshift.io"},"versions":[{"version":"v1",` + resources + `}]},
		{"metadata":{"name":"route.openshift.io"},"versions":[{"version":"v1",%s}]}]}`
	for entry, want := range map[string][]string{
		`"freshness":"Current"`: {"v1.route.openshift.io"},
		`"freshness":"Stale"`:   {"v1.route.openshift.io"},
		resources:               nil,
	} {
		var patched []string
		routes := http.NewServeMux()
		routes.HandleFunc("GET /", func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", discovery.AcceptV2)
			_, _ = fmt.Fprintf(w, document, entry)
		})
		routes.HandleFunc("PATCH /", func(w http.ResponseWriter, r *http.Request) {
			patched = append(patched, path.Base(r.URL.Path))
			w.Header().Set("Content-Type", "application/json")
			_, _ = io.WriteString(w, `{"apiVersion":"apiregistration.k8s.io/v1","kind":"APIService"}`)
		})
		server := httptest.NewServer(routes)
		config := &restclient.Config{Host: server.URL}
		host := &hostCluster{client: kubernetes.NewForConfigOrDie(config), dynamic: dynamic.NewForConfigOrDie(config)}
		err := host.refreshUnknownGroups(t.Context(), []string{"project.openshift.io", "route.openshift.io"})
		server.Close()
		if err != nil || !slices.Equal(patched, want) {
			t.Errorf("for Routes with %s, it patched %v and returned %v; want %v", entry, patched, err, want)
		}
	}
}
