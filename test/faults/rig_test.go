// Package faults kills real processes and wipes real disks, each test on a control plane of its own.
package faults

import (
	"bytes"
	"fmt"
	"net/http"
	"os/exec"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dc-apiserver/dc-apiserver/test/harness"
	"github.com/dc-apiserver/dc-apiserver/test/localcluster"
)

// rig is a case on a cluster that the test may break.
type rig struct {
	*harness.Case
	cluster *localcluster.Cluster
	server  *localcluster.Server
}

func start(t *testing.T, serverArgs ...string) rig {
	cluster, server, err := localcluster.StartWithServer(t.Context(), localcluster.Options{}, serverArgs...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Stop)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the end of the server's log:\n%s", server.Tail())
		}
	})
	return rig{harness.Cluster{Kubeconfig: cluster.Kubeconfig, Config: cluster.Config}.Case(t), cluster, server}
}

type fault struct {
	name string
	run  func(rig)
}

// inTurn gives each fault a namespace of its own on the rig's cluster.
func (r rig) inTurn(faults []fault) {
	for _, fault := range faults {
		r.T.Run(fault.name, func(t *testing.T) { fault.run(rig{r.Cluster.Case(t), r.cluster, r.server}) })
	}
}

// crash kills the server, lets something happen while it is down, and starts it again.
func (r rig) crash(meanwhile func()) {
	r.Helper()
	r.server.Kill()
	meanwhile()
	r.Must(r.server.Start())
	r.Must(r.server.Await(r.Context(), r.cluster.Served))
}

// snapshotCommand returns what the command printed on both streams, or fails with that.
func (r rig) snapshotCommand(args string, input []byte) ([]byte, error) {
	command := exec.CommandContext(r.Context(), r.server.Path, append(strings.Fields("snapshot "+args), "--data-dir", r.server.DataDir)...)
	command.Stdin = bytes.NewReader(input)
	output, err := command.CombinedOutput()
	if err != nil {
		return nil, fmt.Errorf("%w: %s", err, output)
	}
	return output, nil
}

func (r rig) configNames() []string {
	return strings.Fields(r.Run("kubectl get dc -o jsonpath={.items[*].metadata.name}"))
}

// expectRelist checks that a watch from this resource version is told to list again.
func (r rig) expectRelist(version string) {
	r.Helper()
	changes, err := r.Configs.Watch(r.Context(), metav1.ListOptions{ResourceVersion: version, TimeoutSeconds: new(int64(20))})
	if err == nil {
		defer changes.Stop()
		err = apierrors.FromObject((<-changes.ResultChan()).Object)
	}
	harness.Refused(r, err, http.StatusGone)
}
