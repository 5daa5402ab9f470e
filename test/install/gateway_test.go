//go:build e2e

package install

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	certutil "k8s.io/client-go/util/cert"

	"github.com/dc-apiserver/dc-apiserver/test/harness"
	"github.com/dc-apiserver/dc-apiserver/test/localcluster"
)

const (
	// machine is where pods and the node reach the tests.
	machine = "10.89.0.1"
	domain  = "apps.example.com"
)

// edge is a Traefik with listeners for HTTP, HTTPS and TLS passthrough.
type edge struct{ http, https, passthrough int }

const gatewayManifests = `
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: routes}
spec: {controllerName: traefik.io/gateway-controller}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge}
spec:
  gatewayClassName: routes
  listeners:
    - {name: plain, protocol: HTTP, port: %d, allowedRoutes: &all {namespaces: {from: All}}}
    - {name: secure, protocol: HTTPS, port: %d, allowedRoutes: *all, tls: {certificateRefs: [{name: edge}]}}
    - {name: direct, protocol: TLS, port: %d, allowedRoutes: *all, tls: {mode: Passthrough}}
`

func startEdge(c *harness.Case) edge {
	e := edge{localcluster.FreePort(), localcluster.FreePort(), localcluster.FreePort()}
	certificate, key, err := certutil.GenerateSelfSignedCertKey("*."+domain, nil, nil)
	c.Must(err)
	c.OK(c.Kube.CoreV1().Secrets(c.Namespace).Create(c.Context(), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: "edge"}, Type: corev1.SecretTypeTLS, Data: map[string][]byte{corev1.TLSCertKey: certificate, corev1.TLSPrivateKeyKey: key},
	}, metav1.CreateOptions{}))
	c.InstallGatewayAPI("gatewayclasses", "gateways", "httproutes", "grpcroutes", "tlsroutes", "referencegrants", "backendtlspolicies")
	c.Feed("kubectl apply --server-side -f -", fmt.Sprintf(gatewayManifests, e.http, e.https, e.passthrough))
	c.Start("traefik", "--global.checknewversion=false", "--global.sendanonymoususage=false", "--providers.kubernetesgateway=true",
		fmt.Sprint("--entrypoints.plain.address=127.0.0.1:", e.http), fmt.Sprint("--entrypoints.secure.address=127.0.0.1:", e.https),
		fmt.Sprint("--entrypoints.direct.address=127.0.0.1:", e.passthrough))
	return e
}

// get sends a request to one of the listeners. It returns the body of a 200, and else the status or the error.
func get(port int, address string) string {
	client := &http.Client{
		Timeout:       10 * time.Second,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, fmt.Sprint("127.0.0.1:", port))
		}},
	}
	response, err := client.Get(address)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		return response.Status
	}
	return string(body)
}

func awaitAnswer(c *harness.Case, port int, address, want string) {
	c.Helper()
	var last string
	defer func() { c.Logf("%s answers: %s", address, last) }()
	c.Until(address+" answers "+want, func() bool {
		last = get(port, address)
		return strings.HasPrefix(last, want)
	})
}

// serveTLS makes the Service vault, behind which a server on this machine takes only TLS. It returns that server's CA.
func serveTLS(c *harness.Case) (authority []byte) {
	certificate, key, err := certutil.GenerateSelfSignedCertKey("vault."+c.Namespace+".svc", nil, nil)
	c.Must(err)
	pair, err := tls.X509KeyPair(certificate, key)
	c.Must(err)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, "TLS to "+r.TLS.ServerName) }))
	server.TLS = &tls.Config{Certificates: []tls.Certificate{pair}}
	c.Must(server.Listener.Close())
	server.Listener, err = net.Listen("tcp", machine+":0")
	c.Must(err)
	server.StartTLS()
	c.Cleanup(server.Close)
	c.Feed("kubectl create -f -", fmt.Sprintf(`---
{apiVersion: v1, kind: Service, metadata: {name: vault}, spec: {ports: [{name: api, port: 8200}]}}
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: vault, labels: {kubernetes.io/service-name: vault}}, addressType: IPv4,
  ports: [{name: api, port: %d}], endpoints: [{addresses: [%s], conditions: {ready: true}}]}`, server.Listener.Addr().(*net.TCPAddr).Port, machine))
	return certificate
}
