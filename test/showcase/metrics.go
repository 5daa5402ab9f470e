package showcase

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/test/localcluster"
)

// startPrometheus returns the address of a real Prometheus that scrapes simulated metrics of the shop's pods.
func startPrometheus(ctx context.Context, cluster *localcluster.Cluster) (string, error) {
	var (
		lock      sync.Mutex
		good, bad = map[string]int{}, map[string]int{}
		random    = rand.New(rand.NewPCG(1, 1))
	)
	exporter := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		pods, err := cluster.Client.CoreV1().Pods("shop").List(r.Context(), metav1.ListOptions{LabelSelector: revision.PodConfigLabel + "=checkout"})
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		lock.Lock()
		defer lock.Unlock()
		for _, pod := range pods.Items {
			good[pod.Name], bad[pod.Name] = good[pod.Name]+200, bad[pod.Name]+random.IntN(3)
			series := fmt.Sprintf(`namespace="shop",pod=%q,deployment=%q`, pod.Name, pod.Labels[revision.PodRevisionLabel])
			fmt.Fprintf(w, "http_requests_total{%s,code=\"200\"} %d\nhttp_requests_total{%[1]s,code=\"500\"} %[3]d\n", series, good[pod.Name], bad[pod.Name])
			fmt.Fprintf(w, "latency_p99_seconds{%s} %.3f\n", series, 0.18+0.1*random.Float64())
		}
	}))
	context.AfterFunc(ctx, exporter.Close)
	config, address := filepath.Join(cluster.Dir, "prometheus.yaml"), fmt.Sprint("127.0.0.1:", localcluster.FreePort())
	if err := os.WriteFile(config, fmt.Appendf(nil, "scrape_configs: [{job_name: shop, scrape_interval: 1s, static_configs: [{targets: [%q]}]}]", exporter.Listener.Addr()), 0o600); err != nil {
		return "", err
	}
	_, err := cluster.StartTool(ctx, "prometheus", "--config.file="+config, "--storage.tsdb.path="+filepath.Join(cluster.Dir, "prometheus"), "--web.listen-address="+address)
	return "http://" + address, err
}
