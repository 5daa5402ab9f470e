package processnode

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"
)

// The host opens its connections to Services through this proxy, as it does through Konnectivity on managed clusters.
const egressConfig = `apiVersion: apiserver.k8s.io/v1beta1
kind: EgressSelectorConfiguration
egressSelections: [{name: cluster, connection: {proxyProtocol: HTTPConnect, transport: {uds: {udsName: %q}}}}]
`

// proxy is the server's Service. Like kube-proxy, it picks a pod for each connection and leaves open connections alone.
type proxy struct {
	dir       string
	server    *http.Server
	endpoints func() []*Pod
	turn      atomic.Int64
}

func startProxy(endpoints func() []*Pod) (*proxy, error) {
	dir, err := os.MkdirTemp("", "dc-proxy-")
	if err != nil {
		return nil, err
	}
	socket := filepath.Join(dir, "socket")
	if err := os.WriteFile(filepath.Join(dir, "egress.yaml"), fmt.Appendf(nil, egressConfig, socket), 0o600); err != nil {
		return nil, err
	}
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return nil, err
	}
	p := &proxy{dir: dir, endpoints: endpoints}
	p.server = &http.Server{Handler: p, ReadHeaderTimeout: time.Minute}
	go func() { _ = p.server.Serve(listener) }() // It returns when closed.
	return p, nil
}

func (p *proxy) hostFlag() string {
	return "--egress-selector-config-file=" + filepath.Join(p.dir, "egress.yaml")
}

func (p *proxy) close() {
	_ = p.server.Close()
	_ = os.RemoveAll(p.dir)
}

func (p *proxy) ServeHTTP(response http.ResponseWriter, request *http.Request) {
	pods := p.endpoints()
	if len(pods) == 0 {
		http.Error(response, "no pod is ready", http.StatusServiceUnavailable)
		return
	}
	backend, err := new(net.Dialer).DialContext(request.Context(), "tcp", fmt.Sprint("127.0.0.1:", pods[int(p.turn.Add(1))%len(pods)].Port))
	if err != nil {
		http.Error(response, err.Error(), http.StatusBadGateway)
		return
	}
	defer backend.Close()
	client, _, err := http.NewResponseController(response).Hijack()
	if err != nil {
		return
	}
	defer client.Close()
	// A failed copy ends the connection, which is all that the two sides need to know.
	_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
	go func() { _, _ = io.Copy(backend, client); backend.Close() }()
	_, _ = io.Copy(client, backend)
}
