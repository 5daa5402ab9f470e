//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	corev1 "k8s.io/api/core/v1"

	"github.com/dc-apiserver/dc-apiserver/test/fixture"
	"github.com/dc-apiserver/dc-apiserver/test/harness"
)

const grpcManifests = `
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {selector: {app: web}, ports: [{port: 80, targetPort: 8080, appProtocol: kubernetes.io/h2c}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: GRPCRoute
metadata: {name: web}
spec:
  parentRefs: [{name: edge}]
  rules: [{matches: [{method: {service: grpc.health.v1.Health}}], backendRefs: [{name: web, port: 80}]}]
`

// servesGRPC starts a gRPC server that answers with this version, and has the config's pods relay to it. busybox cannot speak HTTP/2.
func (s site) servesGRPC(version string) fixture.Edit {
	listener, err := new(net.ListenConfig).Listen(s.Context(), "tcp", s.ownAddress()+":0")
	s.Must(err)
	backend := grpc.NewServer(grpc.UnaryInterceptor(func(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
		if err := grpc.SetHeader(ctx, metadata.Pairs("version", version)); err != nil {
			return nil, err
		}
		return handle(ctx, request)
	}))
	healthv1.RegisterHealthServer(backend, health.NewServer())
	go backend.Serve(listener) //nolint:errcheck // It returns when the test stops it.
	s.Cleanup(backend.Stop)

	address := listener.Addr().(*net.TCPAddr)
	return fixture.Container(func(c *corev1.Container) {
		c.Command = []string{"sh", "-c", fmt.Sprintf("trap 'sleep 5; exit' TERM; nc -ll -p 8080 -e nc %s %d & wait", address.IP, address.Port)}
	})
}

func TestGRPCRouteFailsNoCall(t *testing.T) {
	c := cluster.Parallel(t)
	s := startGateway(c, grpcManifests)
	connection, err := grpc.NewClient(s.gateway, grpc.WithTransportCredentials(insecure.NewCredentials()))
	c.Must(err)
	c.Cleanup(func() { c.Must(connection.Close()) })
	call := func(pairs ...string) string {
		ctx, cancel := context.WithTimeout(metadata.AppendToOutgoingContext(context.Background(), pairs...), 10*time.Second)
		defer cancel()
		var header metadata.MD
		if _, err := healthv1.NewHealthClient(connection).Check(ctx, &healthv1.HealthCheckRequest{}, grpc.Header(&header)); err != nil {
			return err.Error()
		}
		return strings.Join(header.Get("version"), ",")
	}
	share := func(version string, pairs ...string) (percent int) {
		for range 100 {
			if call(pairs...) == version {
				percent++
			}
		}
		return percent
	}
	first, second := s.servesGRPC("1"), s.servesGRPC("2")
	c.Deploy(server(first, fixture.Release("{service: web, route: web, header: x-canary, drain: 4s, steps: [{pods: 1, traffic: 20%, approve: true}]}")))
	c.Until("version 1 answers", func() bool { return call() == "1" && share("1") == 100 })
	s.load(s.gateway, func() string { return call() })
	before := s.state()

	c.Edit("web", second)
	c.AwaitsApproval("web", 2)
	c.Until("version 2 gets 20%", func() bool { got := share("2"); return got >= 18 && got <= 22 })
	harness.Equal(c, "the share of calls with the metadata", share("2", "x-canary", "always"), 100)

	c.Run("kubectl dc approve web")
	c.RolledOut("web", 2)
	s.awaitState(before)
	harness.Equal(c, "the share at the end", share("2"), 100)
}
