package integration

import (
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"testing"

	"github.com/dc-apiserver/dc-apiserver/internal/steps"
	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
	"github.com/dc-apiserver/dc-apiserver/test/harness"
	"github.com/dc-apiserver/dc-apiserver/test/localcluster"
)

// usePrometheus gives the namespace a real one, which scrapes errors{deployment="web-N"} with the values that are stored.
func usePrometheus(c *harness.Case, values *sync.Map) {
	application := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		for name, value := range values.Range {
			fmt.Fprintf(w, "errors{deployment=%q} %v\n", name, value)
		}
	}))
	c.Cleanup(application.Close)
	dir, address := c.TempDir(), "127.0.0.1:"+strconv.Itoa(localcluster.FreePort())
	settings := fmt.Sprintf("scrape_configs: [{job_name: web, scrape_interval: 200ms, static_configs: [{targets: [%q]}]}]", application.Listener.Addr())
	c.Must(os.WriteFile(filepath.Join(dir, "config.yaml"), []byte(settings), 0o600))
	c.Start("prometheus", "--config.file="+filepath.Join(dir, "config.yaml"), "--storage.tsdb.path="+dir, "--web.listen-address="+address)
	c.Run(fmt.Sprintf("kubectl annotate namespace %s %s=http://%s", c.Namespace, extension.PrometheusAnnotation, address))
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
