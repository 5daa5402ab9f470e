package integration

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
	"github.com/dc-apiserver/dc-apiserver/test/harness"
	"github.com/dc-apiserver/dc-apiserver/test/localcluster"
	"github.com/dc-apiserver/dc-apiserver/test/simnode"
)

func TestPluginDailyWork(t *testing.T) {
	c := cluster.Parallel(t)
	c.Create(fixture.Config("web", fixture.Manual, fixture.Hook("pre", abort, "sleep")))
	harness.Contains(t, c.Fails("kubectl dc status web"), "kubectl dc latest")
	harness.Contains(t, c.Run("kubectl dc latest web --dry-run"), "started revision 1 (dry run)")
	harness.Contains(t, c.Run("kubectl dc latest dc/web"), "started revision 1")
	hook := c.Pod("web-1-hook-pre", corev1.PodRunning)
	harness.Contains(t, c.Run("kubectl dc latest web"), "revision 1 is already under way")
	harness.Contains(t, c.Fails("kubectl dc status web --timeout=1s"), "rolling out revision 1", "timed out", "the pre hook has not finished")
	c.Must(simnode.Finish(c.Context(), c.Kube, hook, 0))
	harness.Contains(t, c.Run("kubectl dc status web"), "revision 1 successfully rolled out")

	c.Edit("web", fixture.Image(fixture.ImageBroken), fixture.At("pre", nil))
	harness.Equal(t, "number", c.Run("kubectl dc latest web -o jsonpath={.status.latestVersion}"), "2")
	c.Phase("web-2", revision.Running)
	c.Run("kubectl dc cancel web")
	harness.Contains(t, c.Fails("kubectl dc status web"), "revision 2 failed: cancelled by admin; revision 1 serves")
	c.Run("kubectl dc retry web")
	c.Edit("web", fixture.Image(fixture.ImageV2))
	c.Run("kubectl dc latest web")
	c.Run("kubectl dc status web")
	c.Fails("kubectl dc status web --revision=2")

	harness.Contains(t, c.Run("kubectl dc undo web"), "started revision 4 with the template of revision 1")
	c.RolledOut("web", 4)
	harness.Contains(t, c.Run("kubectl dc history web"), "1", "Complete", "2", "Failed", "3", fixture.ImageV2, "4", "*", fixture.ImageV1)
	harness.Contains(t, c.Run("kubectl dc history web --revision=4"), "Template:", "-  - image: "+fixture.ImageV2, "+  - image: "+fixture.ImageV1)
	harness.Contains(t, c.Run("kubectl dc history web -o name"), "replicationcontroller/web-1\n", "replicationcontroller/web-4\n")
	harness.Contains(t, c.Run("kubectl dc logs web --rollout --revision=3"), "Rolling out web-3", "--> Success")
	harness.Contains(t, c.Run("kubectl dc describe web"), "Rolling, max surge 25%", "web-4", "Complete (serving)", "Progressing", "RolloutCompleted")
}

func TestPluginLatestDoesNotRaceWithTheTrigger(t *testing.T) {
	c := cluster.Parallel(t)
	c.Create(fixture.Config("web", fixture.Image(fixture.ImageBroken)))
	for version := 1; version <= 5; version++ {
		harness.Contains(t, c.Run("kubectl dc latest web"), fmt.Sprint("revision ", version))
		c.Edit("web", fixture.Version(version))
	}
}

func TestPluginCarriesOnPastFailures(t *testing.T) {
	c := cluster.Parallel(t)
	c.Deploy(fixture.Config("complete"))
	c.Create(fixture.Config("failed", fixture.Hook("pre", abort, "exit 1")))
	c.Create(fixture.Config("never", fixture.Manual))
	c.Create(fixture.Config("paused", fixture.Paused(true)))
	c.Create(fixture.Config("running", fixture.Image(fixture.ImageBroken)))
	c.Phase("failed-1", revision.Failed)
	c.Phase("running-1", revision.Running)
	harness.Contains(t, c.Fails("kubectl dc retry --all"), "failed: retrying revision 1",
		"error: complete:", "kubectl dc latest", "error: never:", "first rollout", "error: paused:", "resume it", "error: running:", "cancel it first")
	harness.Contains(t, c.Fails("kubectl dc pause missing never"), "never: paused", `"missing" not found`)
	harness.Contains(t, c.Run("kubectl dc resume never complete"), "never: resumed", "complete: already resumed")
	harness.Contains(t, c.Fails("kubectl dc pause never -o bogus"), "bogus")
	harness.Equal(t, "paused by a command that failed", c.Get("never").Spec.Paused, false)

	bin, err := localcluster.Build()
	c.Must(err)
	completions, err := exec.CommandContext(c.Context(), filepath.Join(bin, "kubectl-dc"), "__complete", "status", "--kubeconfig", c.Kubeconfig, "-n", c.Namespace, "dc/r").Output()
	c.Must(err)
	harness.Equal(t, "completions", string(completions), "dc/running\n:4\n")
}

func TestPluginHousekeeping(t *testing.T) {
	c := cluster.Parallel(t)
	c.Deploy(fixture.Config("web", fixture.Hook("pre", abort, "true")))
	for version := 2; version <= 4; version++ {
		c.Edit("web", fixture.Version(version))
		c.RolledOut("web", int64(version))
	}
	harness.Contains(t, c.Run("kubectl dc prune --keep-complete=1 --keep-younger-than=0s"), "would be removed", "web-1", "web-2")
	harness.Equal(t, "revisions", len(c.Sizes()), 4)
	c.Run("kubectl dc prune --keep-complete=1 --keep-younger-than=0s --confirm")
	harness.Equal(t, "sizes", c.Sizes(), harness.Sizes{"web-3": 0, "web-4": 1})
	harness.Equal(t, "hook pods", len(c.PodUIDs(revision.HelperLabel)), 2)

	c.Deploy(fixture.Config("web-4"))
	c.Run("kubectl dc delete web --dry-run")
	harness.Equal(t, "replicas after a dry run", c.Get("web").Spec.Replicas, 1)
	c.Run("kubectl dc delete web")
	harness.Equal(t, "sizes", c.Sizes(), harness.Sizes{"web-4-1": 1})
	harness.Equal(t, "pods", len(c.PodUIDs("")), 1)

	c.Run("kubectl delete dc/web-4 --cascade=orphan")
	c.Run("kubectl dc delete web-4")
	harness.Equal(t, "revisions and pods", len(c.Sizes())+len(c.PodUIDs("")), 0)
	c.Fails("kubectl dc delete web-4")
}

func TestPluginPrintsNoControlCharacters(t *testing.T) {
	c := cluster.Parallel(t)
	const steering = "before\x1b]0;title\a\u009b2J\rafter"
	c.Deploy(fixture.Config("web", fixture.Annotated("kubernetes.io/change-cause", steering), fixture.Hook("pre", abort, steering),
		fixture.Container(func(c *corev1.Container) { c.Args = []string{steering} })))
	printed, _ := c.Try("kubectl dc import -f -", `{"kind":"Route\u001b[2J","metadata":{"name":"\u001b[2J"}}{"kind":"\u001b[2J"}`)
	for _, command := range []string{"list", "describe web", "history web", "history web --revision=1", "status web", "status web -o json", "pause web -o yaml",
		"resume web -o jsonpath={.metadata.annotations}{.spec.template.spec.containers[0].args[0]}"} {
		printed += c.Run("kubectl dc " + command)
	}
	harness.Contains(t, printed, "[2J", "before", "after")
	if strings.ContainsAny(printed, "\x1b\a\u009b\r") {
		t.Errorf("it printed %q", printed)
	}
}
