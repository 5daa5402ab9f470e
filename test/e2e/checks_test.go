//go:build e2e

package e2e

import (
	"fmt"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
	"github.com/dc-apiserver/dc-apiserver/test/harness"
)

// instrumented counts its requests for Prometheus. Version 3 fails every second one.
const instrumented = `
cat >/dev/shm/answer <<'END'
cd /dev/shm
read -r _ path _
while read -r header && [ ${#header} -gt 1 ]; do :; done
code=200 body=$VERSION
case $path in
  "") exit ;;
  /metrics) body=$(for file in count.*; do [ -e $file ] && echo "http_requests_total{code=\"${file#*.}\"} $(wc -l <$file)"; done; echo "#") ;;
  /healthz) ;;
  *) [ $VERSION = 3 ] && [ $((RANDOM % 2)) = 0 ] && code=500; echo >>count.$code ;;
esac
printf 'HTTP/1.0 %s Answer\r\nContent-Length: %s\r\n\r\n%s' $code ${#body} "$body"
END
trap 'sleep 5; exit' TERM
nc -ll -p 8080 -e sh /dev/shm/answer & wait`

// podJob labels the series as kube-prometheus does.
const podJob = `{job_name: web, scrape_interval: 1s,
  kubernetes_sd_configs: [{role: pod, kubeconfig_file: %q, namespaces: {names: [%q]}, selectors: [{role: pod, label: deployment}]}],
  relabel_configs: [
    {source_labels: [__meta_kubernetes_pod_ip], target_label: __address__, replacement: "$1:8080"},
    {source_labels: [__meta_kubernetes_namespace], target_label: namespace}, {source_labels: [__meta_kubernetes_pod_name], target_label: pod}]}`

func TestCompareJudgesRealRequests(t *testing.T) {
	c := cluster.Parallel(t)
	s := startGateway(c, siteManifests)
	c.UsePrometheus(s.ownAddress(), fmt.Sprintf(podJob, cluster.Kubeconfig, c.Namespace))
	c.Deploy(server(fixture.Container(func(c *corev1.Container) { c.Command = []string{"sh", "-c", instrumented} }), fixture.Release(`
service: web
route: web
drain: 4s
steps: [{pods: 1, traffic: 50%, for: 5s}]
checks:
  - {name: errors, compare: {bad: 'http_requests_total{code=~"5.."}', total: http_requests_total}}
  - {name: health, http: {port: 8080, path: /healthz, every: 2s, timeout: 20s}}`)))
	var sending sync.WaitGroup
	c.Cleanup(sending.Wait)
	sending.Go(func() {
		for ; c.Context().Err() == nil; time.Sleep(30 * time.Millisecond) {
			ask(s.gateway, nil)
		}
	})

	c.Edit("web", fixture.Version(2))
	c.RolledOut("web", 2)
	log := c.Run("kubectl dc logs web --rollout")
	harness.Contains(c, log, "the check errors passed: 0% of the requests to web-2 were bad")
	harness.Contains(c, log, "the check health passed")

	c.Edit("web", fixture.Version(3))
	c.Says("web", appsv1.DeploymentStalled, "of the requests to web-3 were bad")
	s.awaitOnly(s.gateway, "2")
}
