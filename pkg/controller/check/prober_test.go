package check

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/release"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/checks"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
)

// probe runs an HTTP check against a pod whose port named web is that of this URL.
func probe(t *testing.T, address, settings string, edits ...func(*corev1.Pod)) checks.Result {
	port := netip.MustParseAddrPort(address[strings.LastIndex(address, "/")+1:]).Port()
	config := fixture.Config("web", fixture.Release("checks: [{name: home, http: {port: web, "+settings+"}}]"),
		fixture.Container(func(c *corev1.Container) { c.Ports = []corev1.ContainerPort{{Name: "web", ContainerPort: int32(port)}} }))
	plan, mistakes := release.Of(config)
	if len(mistakes) > 0 {
		t.Fatal(mistakes)
	}
	r := fixture.Revision(config, 2, revision.Running, 1)
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "web-2-abcde", OwnerReferences: []metav1.OwnerReference{{UID: r.UID, Controller: new(true)}}},
		Status:     corev1.PodStatus{PodIP: "127.0.0.1", Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}},
	}
	for _, edit := range edits {
		edit(pod)
	}
	return plan.Checks[0].Metric.Measure(t.Context(), checks.Sources{Pods: NewProber()}, checks.Subject{Revision: r, Pods: []*corev1.Pod{pod}})
}

func expectResult(t *testing.T, got checks.Result, outcome revision.CheckOutcome, detail string) {
	t.Helper()
	if got.Outcome != outcome || !strings.Contains(got.Detail, detail) || strings.Contains(got.Detail, "SECRET") {
		t.Errorf("got %+v, want %s with %q", got, outcome, detail)
	}
}

func TestHTTPCheck(t *testing.T) {
	elsewhere := standIn(t, func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") })
	application := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/":
			fmt.Fprint(w, "SECRET for ", r.Host, " ", r.URL.RawQuery)
		case "/moved":
			http.Redirect(w, r, elsewhere, http.StatusFound)
		case "/slow":
			<-r.Context().Done()
		case "/long":
			fmt.Fprint(w, strings.Repeat(" ", 256<<10), "end")
		default:
			http.Error(w, "SECRET", http.StatusNotFound)
		}
	})
	plain, secure := standIn(t, application), httptest.NewTLSServer(application)
	defer secure.Close()
	for settings, want := range map[string]struct {
		outcome revision.CheckOutcome
		detail  string
	}{
		"path: '/?a=b', headers: {host: shop}, contains: for shop a=b": {revision.CheckPassed, "GET /?a=b"},
		"contains: welcome":           {revision.CheckFailed, `without the text "welcome"`},
		"path: /gone":                 {revision.CheckFailed, "pod web-2-abcde answers GET /gone with the status 404"},
		"path: /gone, status: 404":    {revision.CheckPassed, ""},
		"path: /moved":                {revision.CheckPassed, ""},
		"path: /moved, status: 200":   {revision.CheckFailed, "302"},
		"path: /slow, timeout: 1s":    {revision.CheckFailed, "within 1s"},
		"path: /long, contains: end":  {revision.CheckFailed, "without the text"},
		"path: //elsewhere.example/x": {revision.CheckFailed, "404"},
		"scheme: HTTPS":               {revision.CheckFailed, "no whole HTTPS answer"},
	} {
		t.Run(settings, func(t *testing.T) { expectResult(t, probe(t, plain, settings), want.outcome, want.detail) })
	}
	expectResult(t, probe(t, secure.URL, "scheme: https"), revision.CheckPassed, "")
}

func TestHTTPCheckAsksOnlyAHealthyPodWithItsOwnAddress(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("it was asked") }))
	expectResult(t, probe(t, server.URL, "", func(pod *corev1.Pod) { pod.Spec.HostNetwork = true }), revision.CheckError, "the host's network")
	expectResult(t, probe(t, server.URL, "", func(pod *corev1.Pod) { pod.DeletionTimestamp = new(metav1.Now()) }), revision.CheckNoData, "no healthy pod")
	expectResult(t, probe(t, server.URL, "", func(pod *corev1.Pod) { pod.OwnerReferences = nil }), revision.CheckNoData, "no healthy pod")
	server.Close()
	expectResult(t, probe(t, server.URL, ""), revision.CheckError, "NetworkPolicy")
}
