//go:build e2e

package e2e

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
	"github.com/dc-apiserver/dc-apiserver/test/harness"
)

func TestHookReachesItsSidecar(t *testing.T) {
	underBothExecutors(t, func(c *harness.Case, executor fixture.Edit) {
		withProxy := func(config *appsv1.DeploymentConfig) {
			spec := &config.Spec.Template.Spec
			spec.InitContainers = []corev1.Container{{
				Name: "proxy", Image: spec.Containers[0].Image, RestartPolicy: new(corev1.ContainerRestartPolicyAlways),
				Command: []string{"sh", "-c", "trap exit TERM; mkdir /www; echo proxied > /www/index.html; httpd -p 5432 -h /www; sleep 100000 & wait"},
			}}
		}
		c.Deploy(app(executor, withProxy, fixture.Annotated(extension.HookSidecarsAnnotation, "proxy"),
			fixture.Hook("pre", abort, "until wget -qO- 127.0.0.1:5432; do sleep 1; done")))
		harness.Contains(c, c.Run("kubectl dc logs web --rollout"), "proxied")
	})
}

func TestCrashLogOutlivesItsPod(t *testing.T) {
	underBothExecutors(t, func(c *harness.Case, executor fixture.Edit) {
		c.Create(app(executor, fixture.Timeout(20), fixture.Container(func(c *corev1.Container) {
			c.Command = []string{"sh", "-c", "echo fatal: no $((6*7)) here; exit 1"}
			c.ReadinessProbe = &corev1.Probe{ProbeHandler: corev1.ProbeHandler{Exec: &corev1.ExecAction{Command: []string{"false"}}}}
		})))
		c.Says("web", appsv1.DeploymentStalled, "no progress")
		c.Until("its pods are gone", func() bool { return len(c.PodUIDs(revision.PodRevisionLabel)) == 0 })
		harness.Contains(c, c.Run("kubectl dc logs web --revision=1"), "fatal: no 42 here")
		harness.Equal(c, "the log can be read without the right to logs", strings.Contains(c.Run("kubectl get dc,rc,events -o json"), "no 42 here"), false)
	})
}

func TestScriptsOutputNeedsTheRightToLogs(t *testing.T) {
	c := cluster.Parallel(t)
	c.Create(app(fixture.Script("echo token $((6*7)); exit 3")))
	c.Says("web", appsv1.DeploymentStalled, "exited with code 3")
	harness.Contains(t, c.Run("kubectl dc logs web --revision=1"), "token 42")
	harness.Equal(t, "the output can be read without the right to logs", strings.Contains(c.Run("kubectl get dc,rc,pods,events -o json"), "token 42"), false)
}

func TestDeployerWithoutAccessTimesOut(t *testing.T) {
	c := cluster.Parallel(t)
	c.Run("kubectl create rolebinding dc-apiserver-deployer --clusterrole=dc-apiserver-deployer --user=nobody")
	c.Create(app(fixture.Annotated(extension.ExecutorAnnotation, "pod"), fixture.Timeout(15)))
	scripted := app(fixture.Script("openshift-deploy"), fixture.Timeout(15))
	scripted.Name = "scripted"
	c.Create(scripted)
	c.Says("web", appsv1.DeploymentStalled, "pod web-1-deploy runs but does not update web-1")
	c.Says("scripted", appsv1.DeploymentStalled, "cannot list scripted and its pods")
}
