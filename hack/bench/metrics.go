package main

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"
	restclient "k8s.io/client-go/rest"

	"github.com/dc-apiserver/dc-apiserver/pkg/apiserver/certificate"
	"github.com/dc-apiserver/dc-apiserver/test/localcluster"
)

const leaderMetric = "dc_apiserver_leader"

// samples maps each series of a scrape, as its name and labels, to its value.
type samples map[string]float64

func parse(text []byte) samples {
	found := samples{}
	for line := range strings.Lines(string(text)) {
		if space := strings.LastIndexByte(line, ' '); space > 0 && line[0] != '#' {
			found[line[:space]], _ = strconv.ParseFloat(strings.TrimSpace(line[space:]), 64)
		}
	}
	return found
}

// sum adds the series of a metric whose labels match all the patterns.
func (s samples) sum(metric string, patterns ...string) (total float64) {
	for series, value := range s {
		name, labels, _ := strings.Cut(series, "{")
		if name == metric && !slices.ContainsFunc(patterns, func(pattern string) bool { return !regexp.MustCompile(pattern).MatchString(labels) }) {
			total += value
		}
	}
	return total
}

func (s samples) leads() bool { return s.sum(leaderMetric) == 1 }

func (s samples) leadsAndIsIdle() bool { return s.leads() && s.sum("workqueue_depth") == 0 }

func (b *bench) leader() samples {
	return slices.MaxFunc(must(b.scrapeReplicas()), func(a, b samples) int { return cmp.Compare(a.sum(leaderMetric), b.sum(leaderMetric)) })
}

// scrapeReplicas returns the samples of those that answer, and the errors of the others.
func (b *bench) scrapeReplicas() (replicas []samples, failures error) {
	add := func(own samples, err error) {
		if failures = errors.Join(failures, err); err == nil {
			replicas = append(replicas, own)
		}
	}
	if b.local != nil {
		add(b.scrape(b.address, localcluster.Namespace))
		return replicas, failures
	}
	pods := b.serverPods()
	if len(pods) == 0 || len(pods) > 1 && b.address != "" {
		check(fmt.Errorf("the benchmark needs the chart installed, with -server at one replica, and found %d", len(pods)))
	}
	for _, pod := range pods {
		add(b.scrapePod(&pod))
	}
	return replicas, failures
}

func (b *bench) scrapePod(pod *corev1.Pod) (samples, error) {
	return b.scrape(cmp.Or(b.address, net.JoinHostPort(pod.Status.PodIP, fmt.Sprint(pod.Spec.Containers[0].Ports[0].ContainerPort))), pod.Namespace)
}

func (b *bench) scrape(address, namespace string) (samples, error) {
	if strings.HasPrefix(address, ":") {
		return nil, errors.New("a pod of the server has no address yet")
	}
	direct := restclient.CopyConfig(b.config)
	direct.Host, direct.ServerName, direct.CAFile, direct.Timeout = "https://"+address, "dc-apiserver."+namespace+".svc", "", 5*time.Second
	direct.CAData = must(b.kube.CoreV1().Secrets(namespace).Get(b.ctx, certificate.SecretName, metav1.GetOptions{})).Data["ca.crt"]
	text, err := discovery.NewDiscoveryClientForConfigOrDie(direct).RESTClient().Get().AbsPath("/metrics").DoRaw(b.ctx)
	return parse(text), err
}

// memory is the largest replica's resident size in MiB, after it has had a moment's rest.
func (b *bench) memory() (largest float64) {
	time.Sleep(5 * time.Second)
	for _, own := range must(b.scrapeReplicas()) {
		largest = max(largest, own.sum("process_resident_memory_bytes")/(1<<20))
	}
	return largest
}

// requests are counts of what controllers ask of the two API servers. The benchmark's own patches are not in them.
type requests struct{ configWrites, deploymentWrites, lists float64 }

func (b *bench) requests() requests {
	const total, writes = "apiserver_request_total", `verb="(POST|PUT|PATCH|APPLY|DELETE)"`
	host, own := parse(must(b.kube.Discovery().RESTClient().Get().AbsPath("/metrics").DoRaw(b.ctx))), samples{}
	for _, replica := range must(b.scrapeReplicas()) {
		for series, value := range replica {
			own[series] += value
		}
	}
	// The controllers write configs in-process, so only the server's requests of its store show those writes.
	stored := host.sum(total, `verb="PUT"`, `resource="records"`) +
		own.sum("etcd_requests_total", `operation="update"`, `resource="deploymentconfigs"`) - own.sum(total, `verb="PATCH"`)
	return requests{
		configWrites:     host.sum(total, writes, `resource="replicationcontrollers",.*subresource=""`) + stored,
		deploymentWrites: host.sum(total, writes, `resource="replicasets",.*subresource=""`) + host.sum(total, writes, `resource="deployments",.*subresource="status"`),
		lists: own.sum(total, `verb="LIST"`) +
			host.sum(total, `verb="LIST"`, `resource="(replicationcontrollers|events|secrets|configmaps|serviceaccounts)"`) +
			host.sum(total, `verb="LIST"`, `resource="pods",scope="namespace"`),
	}
}

func (r requests) minus(before requests) requests {
	return requests{r.configWrites - before.configWrites, r.deploymentWrites - before.deploymentWrites, r.lists - before.lists}
}
