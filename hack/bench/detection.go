package main

import (
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/steps"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/test/localcluster"
	"github.com/dc-apiserver/dc-apiserver/test/tools"
)

// The checks are as the manual has them, with every default.
const (
	compareCheck   = `compare: {bad: 'requests_total{code="500"}', total: requests_total}`
	thresholdCheck = `prometheus: {max: 0.01, query: 'sum(rate(requests_total{pod=~"$REVISION-.*",code="500"}[1m])) / sum(rate(requests_total{pod=~"$REVISION-.*"}[1m]))'}`
)

func (b *bench) detection() {
	const releases, replicas = 9, 20
	fmt.Printf("\nA canary with 1 of %d pods fails a fifth of its requests. Medians of %d releases, until it gets no more (target: a third of the threshold's failed requests)\n", replicas, releases)
	fmt.Printf("%-14s %-10s %8s %16s\n", "scraped every", "check", "seconds", "failed requests")
	for _, interval := range []time.Duration{time.Second, 5 * time.Second, 30 * time.Second} {
		sites := []*site{b.newSite(releases, replicas, compareCheck), b.newSite(releases, replicas, thresholdCheck)}
		stop := b.monitor(interval, nil, sites...)
		for i := range releases {
			for _, s := range sites {
				check(s.changeTemplate(i, 2))
			}
			time.Sleep(1700 * time.Millisecond) // Each release meets the scrapes at another moment.
		}
		for i, name := range []string{"compare", "threshold"} {
			seconds, failed := sites[i].awaitStopped()
			fmt.Printf("%-14s %-10s %8.1f %16d\n", interval, name, seconds.Seconds(), failed)
		}
		stop()
		b.disband(sites[0].fleet, sites[1].fleet)
	}
	b.manyChecks()
}

// manyChecks has healthy canaries wait at a step, with a proxy that counts the queries.
func (b *bench) manyChecks() {
	const namespaces, each, watched = 10, 20, 30 * time.Second
	var (
		sites            []*site
		fleets           []*fleet
		lock             sync.Mutex
		open             = map[string]int{}
		mostOpen, served int
	)
	for range namespaces {
		s := b.newSite(each, 2, compareCheck)
		s.badShare.Store(new(0.005))
		sites, fleets = append(sites, s), append(fleets, s.fleet)
	}
	count := func(namespace string, change int) {
		lock.Lock()
		defer lock.Unlock()
		open[namespace] += change
		mostOpen, served = max(mostOpen, open[namespace]), served+max(change, 0)
	}
	stop := b.monitor(5*time.Second, count, sites...)
	before := b.memory()
	for _, s := range sites {
		inParallel(each, func(i int) error { return s.changeTemplate(i, 2) })
	}
	passing := func() (passed int) {
		for _, s := range sites {
			for _, rc := range must(b.kube.CoreV1().ReplicationControllers(s.namespace).List(b.ctx, metav1.ListOptions{})).Items {
				if p := steps.Of(revision.From(&rc)); p.Failure == "" && p.Step != nil && p.Step.Verdict("errors").Outcome == revision.CheckPassed {
					passed++
				}
			}
		}
		return passed
	}
	time.Sleep(time.Minute)
	lock.Lock()
	served = 0
	lock.Unlock()
	time.Sleep(watched)
	lock.Lock()
	fmt.Printf("%d releases with compare at once: %.0f queries a second, at most %d open for a namespace (limit: 4)\n", namespaces*each, float64(served)/watched.Seconds(), mostOpen)
	lock.Unlock()
	fmt.Printf("%d of them pass; memory goes from %.0f to %.0f MiB\n", passing(), before, b.memory())
	stop()
	b.disband(fleets...)
}

// monitor starts a Prometheus that scrapes each pod of the sites at a moment of its own, and returns once each has been scraped.
// count, if set, hears of each query's start and end.
func (b *bench) monitor(interval time.Duration, count func(namespace string, change int), sites ...*site) (stop func()) {
	host := "127.0.0.1"
	if b.local == nil {
		host = must(localcluster.AddressTowards(b.ctx, b.serverPods()[0].Status.PodIP))
	}
	dir, address := must(os.MkdirTemp("", "dc-bench-")), fmt.Sprint("127.0.0.1:", localcluster.FreePort())
	proxy, routes := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address}), http.NewServeMux()
	routes.HandleFunc("/api/", func(w http.ResponseWriter, r *http.Request) {
		if namespace := r.URL.Query().Get("namespace"); count != nil {
			count(namespace, 1)
			// The server may send its next query as soon as it has read the answer, before this handler has returned.
			answer := httptest.NewRecorder()
			proxy.ServeHTTP(answer, r)
			count(namespace, -1)
			maps.Copy(w.Header(), answer.Header())
			w.WriteHeader(answer.Code)
			_, _ = answer.Body.WriteTo(w) // The server has given up.
			return
		}
		proxy.ServeHTTP(w, r)
	})
	proxy.ErrorLog = log.New(io.Discard, "", 0) // The queries that are open when Prometheus stops fail.
	listener := must(new(net.ListenConfig).Listen(b.ctx, "tcp", host+":0"))
	server := &http.Server{Handler: routes, ReadHeaderTimeout: time.Minute}
	go server.Serve(listener) //nolint:errcheck // It returns when it is closed.

	var targets []string
	for _, s := range sites {
		for path, handler := range s.targets() {
			routes.Handle(path, handler)
			targets = append(targets, fmt.Sprintf("{targets: [%q], labels: {__metrics_path__: %q, instance: %[2]q}}", listener.Addr(), path))
		}
		patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:"http://%s"}}}`, extension.PrometheusAnnotation, listener.Addr())
		must(b.kube.CoreV1().Namespaces().Patch(b.ctx, s.namespace, types.MergePatchType, patch, metav1.PatchOptions{}))
	}
	settings := fmt.Sprintf("scrape_configs: [{job_name: web, scrape_interval: %s, static_configs: [%s]}]", interval, strings.Join(targets, ","))
	check(os.WriteFile(filepath.Join(dir, "config.yaml"), []byte(settings), 0o600))
	prometheus := &localcluster.Process{
		Path: must(tools.Find(b.ctx, "prometheus")), Log: filepath.Join(dir, "log"),
		Args: []string{"--config.file=" + filepath.Join(dir, "config.yaml"), "--storage.tsdb.path=" + dir, "--web.listen-address=" + address},
	}
	check(prometheus.Start())
	stop = sync.OnceFunc(func() {
		prometheus.Kill()
		check(errors.Join(server.Close(), os.RemoveAll(dir)))
	})
	b.cleanups = append(b.cleanups, stop)
	time.Sleep(10*time.Second + interval) // Prometheus reads its targets after five seconds.
	return stop
}
