// Package integration tests the server on a real control plane, where it has only the chart's rights.
package integration

import (
	"context"
	"log"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
	restclient "k8s.io/client-go/rest"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/test/harness"
	"github.com/dc-apiserver/dc-apiserver/test/localcluster"
	testregistry "github.com/dc-apiserver/dc-apiserver/test/registry"
)

var (
	cluster  harness.Cluster
	server   *localcluster.Server
	auditLog string
	// The server may reach these registries. A test that breaks one has it to itself.
	public, private, busy, dead *testregistry.Registry
)

const (
	abort = appsv1.LifecycleHookFailurePolicyAbort
	again = appsv1.LifecycleHookFailurePolicyRetry
)

type config = appsv1.DeploymentConfig

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "dc-integration-")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	auditLog = filepath.Join(dir, "audit.log")

	allowed := []string{}
	for _, registry := range []**testregistry.Registry{&public, &private, &busy, &dead} {
		*registry = testregistry.Start()
		allowed = append(allowed, (*registry).Host)
	}
	local, started, err := localcluster.StartWithServer(context.Background(), localcluster.Options{}, "--allowed-registries="+strings.Join(allowed, ","),
		"--notifications-allowed=127.0.0.1", "--audit-policy-file=testdata/audit-policy.yaml", "--audit-log-path="+auditLog,
		"--deployer-env=HTTP_PROXY=http://proxy.example.com", "--deployer-pull-secret=mirror", "--deployer-pull-policy=Never")
	if err != nil {
		log.Panic(err)
	}
	defer local.Stop()
	if err := started.Await(context.Background(), local.AdmitsRevisions); err != nil {
		log.Panic(err)
	}
	cluster, server = harness.Cluster{Kubeconfig: local.Kubeconfig, Config: local.Config}, started
	if m.Run() != 0 {
		log.Printf("the end of the server's log:\n%s", server.Tail())
	}
}

// path starts a raw request for a config, or for one of its subresources.
func path(c *harness.Case, verb string, parts ...string) *restclient.Request {
	return c.Apps.AppsV1().RESTClient().Verb(verb).Namespace(c.Namespace).Resource("deploymentconfigs").Suffix(parts...)
}

func request(name string) *appsv1.DeploymentRequest {
	return &appsv1.DeploymentRequest{Name: name, Latest: true, Force: true}
}

// errorOf drops a call's result.
func errorOf(_ runtime.Object, err error) error { return err }
