package harness

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	"github.com/dc-apiserver/dc-apiserver/test/localcluster"
	"github.com/dc-apiserver/dc-apiserver/test/tools"
)

// Start runs a program of package tools until the test ends.
func (c *Case) Start(name string, args ...string) *localcluster.Process {
	c.Helper()
	path, err := tools.Find(c.Context(), name)
	c.Must(err)
	process := &localcluster.Process{Path: path, Args: args, Log: filepath.Join(c.TempDir(), name+".log")}
	c.Must(process.Start())
	c.Cleanup(process.Kill)
	return process
}

// InstallGatewayAPI applies these definitions, such as httproutes, from the module whose types we use. They stay.
func (c *Case) InstallGatewayAPI(resources ...string) {
	c.Helper()
	module, err := exec.CommandContext(c.Context(), "go", "list", "-m", "-f", "{{.Dir}}", "sigs.k8s.io/gateway-api").Output()
	c.Must(err)
	for _, resource := range resources {
		file := filepath.Join(strings.TrimSpace(string(module)), "config", "crd", "standard", "gateway.networking.k8s.io_"+resource+".yaml")
		c.Run("kubectl apply --server-side -f " + file)
		// kubectl wait fails on a definition that has no conditions yet.
		c.UntilSucceeds(resource+" are served", "kubectl get "+resource+".gateway.networking.k8s.io")
	}
}

// UsePrometheus starts a Prometheus with one scrape job, on an address of this machine, for the checks of the case's namespace.
func (c *Case) UsePrometheus(host, job string) {
	c.Helper()
	dir, address := c.TempDir(), net.JoinHostPort(host, strconv.Itoa(localcluster.FreePort()))
	c.Must(os.WriteFile(filepath.Join(dir, "config.yaml"), []byte("scrape_configs: ["+job+"]"), 0o600))
	c.Start("prometheus", "--config.file="+filepath.Join(dir, "config.yaml"), "--storage.tsdb.path="+dir, "--web.listen-address="+address)
	c.Run(fmt.Sprintf("kubectl annotate namespace %s %s=http://%s", c.Namespace, extension.PrometheusAnnotation, address))
}
