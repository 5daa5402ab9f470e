package integration

import (
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/steps"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
	"github.com/dc-apiserver/dc-apiserver/test/harness"
)

// scrape gives the namespace a real Prometheus, which scrapes what expose writes.
func scrape(c *harness.Case, expose func(io.Writer)) {
	application := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { expose(w) }))
	c.Cleanup(application.Close)
	c.UsePrometheus("127.0.0.1", fmt.Sprintf("{job_name: web, scrape_interval: 500ms, static_configs: [{targets: [%q]}]}", application.Listener.Addr()))
}

// usePrometheus exposes errors{deployment="web-N"} with the values that are stored, and a series of the namespace billing.
func usePrometheus(c *harness.Case, values *sync.Map) {
	scrape(c, func(w io.Writer) {
		for name, value := range values.Range {
			fmt.Fprintf(w, "errors{namespace=%q,deployment=%q} %v\n", c.Namespace, name, value)
		}
		fmt.Fprintln(w, `errors{namespace="billing"} 4711`)
	})
}

func checking(query, settings string) fixture.Edit {
	return fixture.Release(fmt.Sprintf("{steps: [{pods: 1, for: 1s}], checks: [{name: errors, prometheus: {query: %q, every: 1s, %s}}]}", query, settings))
}

func TestRealPrometheusDecides(t *testing.T) {
	c, values := cluster.Parallel(t), &sync.Map{}
	usePrometheus(c, values)
	c.Deploy(fixture.Config("web", fixture.Replicas(2), checking(`errors{deployment="$REVISION"}`, "max: 0.01")))

	c.Edit("web", fixture.Version(2))
	c.Says("web", appsv1.DeploymentReconciling, "the check errors has no data: the query returns no series")
	values.Store("web-2", math.NaN())
	c.Says("web", appsv1.DeploymentReconciling, "NaN")
	values.Store("web-2", 0.002)
	c.RolledOut("web", 2)
	harness.Contains(t, c.Run("kubectl dc logs web --rollout"), "the check errors passed: 0.002")

	values.Store("web-3", 0.25)
	c.Edit("web", fixture.Version(3), checking(`errors{deployment=~"$REVISION|$PREVIOUS"} > 0.1`, "max: 0.01, tolerate: 2"))
	c.Says("web", appsv1.DeploymentStalled, "the check errors failed: 0.25 is above the maximum 0.01")
	harness.Equal(t, "bad values", steps.Of(c.Revision("web-3")).Step.Verdict("errors").Failures, 3)
	awaitMetric(c, `dc_apiserver_check_results_total{outcome="no_data",type="prometheus"}`)

	c.Edit("web", fixture.Version(4), fixture.Timeout(3), checking("sum(errors", "max: 1"))
	c.Phase("web-4", revision.Failed)
	c.Says("web", appsv1.DeploymentStalled, "parse error")
}

func TestQueryWithoutAPrometheusSaysSo(t *testing.T) {
	c := cluster.Parallel(t)
	c.Deploy(fixture.Config("web", checking("up", "min: 1")))
	c.Edit("web", fixture.Version(2))
	c.Says("web", appsv1.DeploymentReconciling, "no Prometheus is known")
}

func TestQuerySeesOnlyItsScope(t *testing.T) {
	c, values := cluster.Parallel(t), &sync.Map{}
	values.Store("web-2", 3)
	usePrometheus(c, values)
	c.Deploy(fixture.Config("web", checking(`max(max_over_time({__name__="errors"}[1m:1s]) or errors{namespace="billing"})`, "max: 1")))
	c.Edit("web", fixture.Version(2))
	c.Says("web", appsv1.DeploymentStalled, "failed: 3 is above")

	c.Run(fmt.Sprintf("kubectl annotate namespace %s %s=billing", c.Namespace, extension.PrometheusScopeAnnotation))
	c.Edit("web", fixture.Version(3))
	c.Says("web", appsv1.DeploymentStalled, "failed: 4711 is above")
}

func TestWaitingChecksWriteWithinTheBudget(t *testing.T) {
	const valued = `[{"value":[0,"0.%d"]}]`
	for name, test := range map[string]struct {
		result func(count int64) string
		// The revision has 440 KB. Beside a dozen free writes, the budget lets one through every 13 seconds.
		mostWrites int64
	}{
		"the same value": {func(int64) string { return fmt.Sprintf(valued, 1) }, 0},
		"a moving value": {func(count int64) string { return fmt.Sprintf(valued, count) }, 2},
		"a flapping verdict": {func(count int64) string {
			return []string{"[]", fmt.Sprintf(valued, 1)}[count%2]
		}, 12},
	} {
		t.Run(name, func(t *testing.T) {
			c, asked := cluster.Parallel(t), &atomic.Int64{}
			var failing atomic.Bool
			prometheus := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				result := test.result(asked.Add(1))
				if failing.Load() {
					result = `[{"value":[0,"7"]}]`
				}
				fmt.Fprintf(w, `{"status":"success","data":{"resultType":"vector","result":%s}}`, result)
			}))
			defer prometheus.Close()
			c.Run(fmt.Sprintf("kubectl annotate namespace %s %s=%s", c.Namespace, extension.PrometheusAnnotation, prometheus.URL))
			c.Deploy(fixture.Config("web", fixture.Release("{steps: [{pods: 1, approve: true}], checks: [{name: errors, prometheus: {query: up, max: 1, every: 1s}}]}"),
				fixture.Container(func(c *corev1.Container) { c.Args = []string{strings.Repeat("x", 210<<10)} })))
			c.Edit("web", fixture.Version(2))
			c.AwaitsApproval("web", 2)
			awaitQueries := func(count int64) {
				goal := asked.Load() + count
				c.Until("it goes on asking", func() bool { return asked.Load() >= goal })
			}
			awaitQueries(2)

			waiting := c.Revision("web-2")
			state := waiting.Annotations[revision.StateAnnotation]
			changes, err := c.RCs.Watch(c.Context(), metav1.SingleObject(waiting.ObjectMeta))
			c.Must(err)
			defer changes.Stop()
			var writes atomic.Int64
			go func() {
				for change := range changes.ResultChan() {
					if rc, is := change.Object.(*corev1.ReplicationController); is && rc.Annotations[revision.StateAnnotation] != state {
						state = rc.Annotations[revision.StateAnnotation]
						writes.Add(1)
					}
				}
			}()
			if awaitQueries(20); writes.Load() > test.mostWrites {
				t.Errorf("20 queries made %d writes", writes.Load())
			}
			c.Run("kubectl scale dc/web --replicas=3")
			c.AwaitSizes(harness.Sizes{"web-1": 2, "web-2": 1})
			failing.Store(true)
			c.Says("web", appsv1.DeploymentStalled, "7 is above the maximum")
		})
	}
}

func TestQueriesAreTriedBeforeARelease(t *testing.T) {
	c, values := cluster.Parallel(t), &sync.Map{}
	values.Store("web-1", 3)
	usePrometheus(c, values)
	harness.Contains(t, c.Feed("kubectl apply -f -", c.Manifest(fixture.Config("web", checking("sum(errors", "max: 1")))), "Warning", "the check errors: the query is not PromQL")
	c.RolledOut("web", 1)
	harness.Contains(t, c.Fails("kubectl dc check web"), "problem: checks: errors: the query is not PromQL")

	says := func(plan fixture.Edit, want string) {
		c.Edit("web", plan)
		c.Until("check says "+want, func() bool {
			output, _ := c.Try("kubectl dc check web", "")
			return strings.Contains(output, want)
		})
	}
	says(checking(`errors{deployment="$REVISION"}`, "max: 1"), "warning: checks: errors: web-1 would fail it now: 3 is above the maximum 1")
	says(checking("erorrs", "max: 1"), "problem: checks: errors: for web-1, the query returns no series")
	says(fixture.Release("checks: [{name: errors, compare: {bad: errors, total: requests}}]"), "problem: checks: errors: requests has no series whose label pod names a pod of web-1")
	c.ApplyPolicy("checks: [{name: required, compare: {bad: errors, total: calls}}]")
	says(fixture.Release(""), "problem: checks: required: calls has no series")
	c.Edit("web", checking("errors", "max: 1"))

	c.Run("kubectl create role queries --verb=create --resource=deploymentconfigs.apps.openshift.io/queries")
	c.Run("kubectl create rolebinding queries --role=queries --user=reader")
	c.Grant("reader", "dc-apiserver-view", "get deploymentconfigs")
	output, _ := c.Try("kubectl dc check web --as=reader", "")
	harness.Contains(t, output, "the queries cannot be run", "reader may not update it")
}
