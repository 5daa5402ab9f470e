package harness

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/test/localcluster"
	"github.com/dc-apiserver/dc-apiserver/test/tools"
)

// Try runs a line such as "kubectl get dc" in the test's namespace, and returns what it printed on both streams.
// As in a shell, it may start with NAME=VALUE.
func (c *Case) Try(line, stdin string) (string, error) {
	c.Helper()
	words := strings.Fields(line)
	program := slices.IndexFunc(words, func(word string) bool { return !strings.Contains(word, "=") })
	variables, words := words[:program], words[program:]
	path, err := tools.Find(c.Context(), words[0])
	c.Must(err)
	bin, err := localcluster.Build()
	c.Must(err)
	ctx, cancel := context.WithTimeout(c.Context(), patience)
	defer cancel()
	end := slices.Index(append(words, "--"), "--")
	command := exec.CommandContext(ctx, path, slices.Concat(words[1:end], []string{"--namespace", c.Namespace}, words[end:])...)
	command.Stdin = strings.NewReader(stdin)
	command.Env = append(slices.Concat(os.Environ(), variables), "KUBECONFIG="+c.Kubeconfig, "KUBECACHEDIR="+c.TempDir(), "PATH="+bin+string(os.PathListSeparator)+os.Getenv("PATH"))
	output, err := command.CombinedOutput()
	return string(output), err
}

// UntilSucceeds repeats a line until it succeeds.
func (c *Case) UntilSucceeds(what, line string) {
	c.Helper()
	c.Until(what, func() bool {
		_, err := c.Try(line, "")
		return err == nil
	})
}

// Run is Try for a line that must succeed.
func (c *Case) Run(line string) string {
	c.Helper()
	return c.Feed(line, "")
}

// Feed is Run with standard input.
func (c *Case) Feed(line, stdin string) string {
	c.Helper()
	output, err := c.Try(line, stdin)
	if err != nil {
		c.Fatalf("%s: %v\n%s", line, err, output)
	}
	return output
}

// Fails is Try for a line that must fail.
func (c *Case) Fails(line string) string {
	c.Helper()
	output, err := c.Try(line, "")
	if err == nil {
		c.Fatalf("%s succeeded:\n%s", line, output)
	}
	return output
}

// Manifest is a config as a user would write it to a file.
func (c *Case) Manifest(config *appsv1.DeploymentConfig) string {
	c.Helper()
	object, err := runtime.DefaultUnstructuredConverter.ToUnstructured(config)
	c.Must(err)
	delete(object, "status")
	encoded, err := json.Marshal(object)
	c.Must(err)
	return string(encoded)
}

// Grant binds a ClusterRole to a user in the test's namespace. The server caches a denial, so it waits until the host
// allows what `kubectl auth can-i` is asked.
func (c *Case) Grant(user, role, allowed string) {
	c.Helper()
	c.Run(fmt.Sprintf("kubectl create rolebinding %s-%s --clusterrole=%[2]s --user=%[1]s", user, role))
	c.UntilSucceeds("the binding applies", "kubectl auth can-i --as="+user+" "+allowed)
}
