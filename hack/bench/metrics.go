package main

import (
	"cmp"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"
	restclient "k8s.io/client-go/rest"

	"github.com/dc-apiserver/dc-apiserver/pkg/apiserver/certificate"
	"github.com/dc-apiserver/dc-apiserver/test/localcluster"
)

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

func (b *bench) scrapeServer() (samples, error) {
	address, namespace := b.address, localcluster.Namespace
	if b.local == nil {
		pod := b.serverPod()
		address, namespace = cmp.Or(address, net.JoinHostPort(pod.Status.PodIP, fmt.Sprint(pod.Spec.Containers[0].Ports[0].ContainerPort))), pod.Namespace
	}
	direct := restclient.CopyConfig(b.config)
	direct.Host, direct.ServerName, direct.CAFile, direct.Timeout = "https://"+address, "dc-apiserver."+namespace+".svc", "", 5*time.Second
	direct.CAData = must(b.kube.CoreV1().Secrets(namespace).Get(b.ctx, certificate.SecretName, metav1.GetOptions{})).Data["ca.crt"]
	text, err := discovery.NewDiscoveryClientForConfigOrDie(direct).RESTClient().Get().AbsPath("/metrics").DoRaw(b.ctx)
	return parse(text), err
}

// memory is the server's resident size in MiB, after it has had a moment's rest.
func (b *bench) memory() float64 {
	time.Sleep(5 * time.Second)
	return must(b.scrapeServer()).sum("process_resident_memory_bytes") / (1 << 20)
}

// requests are counts of what controllers ask of the two API servers. The benchmark's own patches are not in them.
type requests struct{ configWrites, deploymentWrites, lists float64 }

func (b *bench) requests() requests {
	const total, writes = "apiserver_request_total", `verb="(POST|PUT|PATCH|APPLY|DELETE)"`
	host, own := parse(must(b.kube.Discovery().RESTClient().Get().AbsPath("/metrics").DoRaw(b.ctx))), must(b.scrapeServer())
	// The controllers write configs in-process, so only the server's requests of etcd show those writes.
	stored := own.sum("etcd_requests_total", `operation="update"`, `resource="deploymentconfigs"`) - own.sum(total, `verb="PATCH"`)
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
