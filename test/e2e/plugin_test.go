//go:build e2e

package e2e

import (
	"fmt"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/dc-apiserver/dc-apiserver/test/fixture"
	"github.com/dc-apiserver/dc-apiserver/test/harness"
	"github.com/dc-apiserver/dc-apiserver/test/localcluster"
)

func TestExecAndPortForwardPassOverTheCanary(t *testing.T) {
	c := cluster.Parallel(t)
	c.Deploy(server(fixture.Release("steps: [{pods: 1, approve: true}]")))
	c.Edit("web", fixture.Version(2))
	c.AwaitsApproval("web", 2)
	c.Until("one old pod is left", func() bool { return len(c.PodUIDs("deployment=web-1")) == 1 })
	harness.Equal(t, "output", c.Feed("kubectl dc exec web -i -- cat /dev/shm/index.html -", " and input"), "1 and input")
	_, err := c.Try("kubectl dc exec dc/web -- grep a /absent", "")
	harness.Equal(t, "error", fmt.Sprint(err), "exit status 2")

	bin, err := localcluster.Build()
	c.Must(err)
	port := strconv.Itoa(localcluster.FreePort())
	forwarder := &localcluster.Process{Path: filepath.Join(bin, "kubectl-dc"), Args: []string{"port-forward", "-n", c.Namespace, "web", port + ":8080"}, Log: filepath.Join(t.TempDir(), "log")}
	c.Must(forwarder.Start())
	defer forwarder.Kill()
	c.Until("the port leads to the serving revision", func() bool { return ask("127.0.0.1:"+port, nil) == "1" })
}
