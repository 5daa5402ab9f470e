//go:build e2e

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
	"github.com/dc-apiserver/dc-apiserver/test/harness"
	"github.com/dc-apiserver/dc-apiserver/test/localcluster"
)

// server answers with its version, and serves on for longer than a gateway lags after it is told to stop.
func server(edits ...fixture.Edit) *appsv1.DeploymentConfig {
	return app(append([]fixture.Edit{fixture.Replicas(2), fixture.Container(func(c *corev1.Container) {
		c.Command = []string{"sh", "-c", `cd /dev/shm; printf $VERSION >index.html; httpd -p 8080; trap 'sleep 5; exit' TERM; sleep 100000 & wait`}
		c.ReadinessProbe = &corev1.Probe{PeriodSeconds: 1, TimeoutSeconds: 10, ProbeHandler: corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromInt(8080)}}}
	})}, edits...)...)
}

// site is a Service and an HTTPRoute behind a Traefik of its own, under a steady load.
type site struct {
	*harness.Case
	gateway string
}

const siteManifests = `
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {selector: {app: web}, ports: [{port: 80, targetPort: 8080}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: web}
spec: {parentRefs: [{name: edge}], rules: [{backendRefs: [{name: web, port: 80}]}]}
`

const gatewayManifests = `
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: e2e}
spec: {controllerName: traefik.io/gateway-controller}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge}
spec: {gatewayClassName: e2e, listeners: [{name: http, protocol: HTTP, port: %d}]}
`

var gatewayAPI sync.Once

// startGateway runs Traefik on this machine, which therefore has to reach the cluster's pods and Services.
func startGateway(c *harness.Case, manifests string) site {
	gatewayAPI.Do(func() {
		c.InstallGatewayAPI("gatewayclasses", "gateways", "httproutes", "grpcroutes", "tlsroutes", "referencegrants", "backendtlspolicies")
	})
	port := localcluster.FreePort()
	s := site{Case: c, gateway: fmt.Sprint("127.0.0.1:", port)}
	c.Feed("kubectl apply --server-side -f -", fmt.Sprintf(gatewayManifests, port)+"---"+manifests)
	c.Start("traefik", "--global.checknewversion=false", "--global.sendanonymoususage=false", "--entrypoints.web.address="+s.gateway,
		"--providers.kubernetesgateway.namespaces="+c.Namespace)
	return s
}

func openSite(c *harness.Case, config *appsv1.DeploymentConfig) site {
	s := startGateway(c, siteManifests)
	c.Deploy(config)
	for _, address := range []string{s.gateway, s.addressOf("web")} {
		s.awaitOnly(address, "1")
		s.load(address, func() string { return ask(address, nil) })
	}
	return s
}

func (s site) apply() { s.Feed("kubectl apply --server-side -f -", siteManifests) }

func (s site) addressOf(service string) string {
	return s.Run("kubectl get service -o jsonpath={.spec.clusterIP} " + service)
}

// ownAddress is where pods reach this machine.
func (s site) ownAddress() string {
	address, err := localcluster.AddressTowards(s.Context(), s.addressOf("web"))
	s.Must(err)
	return address
}

// ask returns the version that answers, or the failure.
func ask(address string, header http.Header) string {
	request := &http.Request{URL: &url.URL{Scheme: "http", Host: address}, Header: header, Close: true}
	response, err := (&http.Client{Timeout: 10 * time.Second, Transport: &http.Transport{}}).Do(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		return fmt.Sprint(response.Status, " ", err)
	}
	return string(body)
}

func sample(address string, header http.Header) map[string]int {
	answers := map[string]int{}
	for range 100 {
		answers[ask(address, header)]++
	}
	return answers
}

func (s site) awaitOnly(address, version string) {
	s.Until(address+" leads only to version "+version, func() bool { return ask(address, nil) == version && sample(address, nil)[version] == 100 })
}

// awaitShare leaves a margin, since the load takes some of the gateway's turns.
func (s site) awaitShare(version string, percent int) {
	s.Until(fmt.Sprintf("version %s gets %d%%", version, percent), func() bool {
		got := sample(s.gateway, nil)[version]
		return got >= percent-2 && got <= percent+2
	})
}

// load fails the test for each request that fails before the test ends.
func (s site) load(address string, send func() (version string)) {
	var (
		sending sync.WaitGroup
		sent    int
	)
	sending.Go(func() {
		for ; s.Context().Err() == nil; time.Sleep(25 * time.Millisecond) {
			if answer := send(); len(answer) != 1 {
				s.Errorf("%s: a request to %s failed: %s", time.Now().Format(time.StampMilli), address, answer)
			}
			sent++
		}
	})
	s.Cleanup(func() {
		sending.Wait()
		s.Logf("%d requests were sent to %s", sent, address)
	})
}

// state is what has to be the same after a rollout as before it.
func (s site) state() string {
	return s.Run("kubectl get services,httproutes,grpcroutes -o jsonpath={.items[*].metadata.name}{.items[*].metadata.labels}{.items[*].metadata.annotations}{.items[*].spec}")
}

func (s site) awaitState(want string) {
	s.Until("nothing of the rollout is left", func() bool { return s.state() == want })
}

func TestBlueGreenFailsNoRequest(t *testing.T) {
	underBothExecutors(t, func(c *harness.Case, executor fixture.Edit) {
		s := openSite(c, server(executor, fixture.Release("{service: web, drain: 4s, steps: [{pods: 100%, traffic: 0%, approve: true}, {traffic: 100%, for: 1h}]}")))
		c.Run("kubectl expose service web --name=internal --target-port=8080")
		c.Run("kubectl create poddisruptionbudget web --selector=app=web --min-available=2")
		service, before, oldPods := s.addressOf("web"), s.state(), c.PodUIDs("deployment=web-1")
		switchTo := func(version int) {
			c.Edit("web", fixture.Version(version))
			c.AwaitsApproval("web", int64(version))
			s.awaitOnly(s.addressOf(fmt.Sprint("web-", version)), strconv.Itoa(version))
			harness.Equal(c, "answers before the switch", sample(service, nil), map[string]int{"1": 100})
			harness.Equal(c, "answers of a second Service", sample(s.addressOf("internal"), nil), map[string]int{"1": 100})
			harness.Equal(c, "pods that the budget counts", c.Run("kubectl get poddisruptionbudget web -o jsonpath={.status.currentHealthy}"), "2")
			c.Run("kubectl dc approve web")
			s.awaitOnly(service, strconv.Itoa(version))
		}

		switchTo(2)
		c.Run("kubectl dc cancel web")
		s.awaitOnly(service, "1")
		harness.Equal(c, "the pods that it goes back onto", c.PodUIDs("deployment=web-1"), oldPods)
		s.awaitState(before)

		switchTo(3)
		c.Run("kubectl dc approve web --all-steps")
		c.RolledOut("web", 3)
		s.awaitState(before)
		c.Until("the old pods are gone", func() bool { return len(c.PodUIDs("deployment=web-1")) == 0 })
	})
}

func TestWeightsFailNoRequest(t *testing.T) {
	underBothExecutors(t, func(c *harness.Case, executor fixture.Edit) {
		s := openSite(c, server(executor, fixture.Release(`
service: web
route: web
header: X-Canary
drain: 4s
steps: [{pods: 1, traffic: 10%, approve: true}, {pods: 50%, traffic: 50%, approve: true}]
checks: [{name: smoke, run: {command: [sh, -c, "wget -qO- $REVISION_HOST | grep -v 4"]}}]`)))
		before := s.state()
		c.Edit("web", fixture.Version(2))
		c.AwaitsApproval("web", 2)
		s.awaitShare("2", 10)
		harness.Equal(c, "answers with the header", sample(s.gateway, http.Header{"X-Canary": {"always"}}), map[string]int{"2": 100})
		harness.Equal(c, "answers of the Service", sample(s.addressOf("web"), nil), map[string]int{"1": 100})

		// A GitOps tool finds no drift, and its apply changes nothing.
		steered := s.state()
		c.Feed("kubectl diff --server-side -f -", siteManifests)
		s.apply()
		harness.Equal(c, "the Services and the route", s.state(), steered)

		// The only canary is evicted.
		c.Run("kubectl delete pod -l deployment=web-2")
		s.awaitShare("2", 10)

		// A newer change comes during the canary, and one after it fails its check.
		c.Edit("web", fixture.Version(4))
		c.Says("web", appsv1.DeploymentStalled, "the check smoke failed")
		s.awaitState(before)
		c.AwaitSizes(harness.Sizes{"web-1": 2, "web-2": 0, "web-3": 0})

		// Promotion repoints the Service, which by then carries no weight.
		c.Edit("web", fixture.Version(5))
		c.AwaitsApproval("web", 4)
		c.Run("kubectl dc approve web")
		s.awaitShare("5", 50)
		c.Run("kubectl dc approve web --all-steps")
		c.RolledOut("web", 4)
		s.awaitState(before)

		// An emergency revert runs no step.
		c.Edit("web", fixture.Version(6))
		c.AwaitsApproval("web", 5)
		c.Run("kubectl dc undo web --now")
		c.RolledOut("web", 6)
		s.awaitOnly(s.gateway, "5")
		s.awaitState(before)
	})
}
