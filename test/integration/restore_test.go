package integration

import (
	"cmp"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/restore"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
	"github.com/dc-apiserver/dc-apiserver/test/harness"
)

const (
	configKind   = "DeploymentConfig"
	revisionKind = "ReplicationController"
)

// startedPods returns a function that names the revisions and hook pods that have had a pod since this call.
func startedPods(c *harness.Case) func() []string {
	started := sets.New[string]()
	stop := c.ObservePods("", func(pods []*corev1.Pod) {
		for _, pod := range pods {
			started.Insert(cmp.Or(pod.Labels[revision.PodRevisionLabel], pod.Name))
		}
	})
	return func() []string {
		stop()
		return sets.List(started)
	}
}

func TestRestoreInAnyOrderGivesWhatWasBackedUp(t *testing.T) {
	for name, order := range map[string][]string{
		"configs first":           {"ConfigMap", configKind, revisionKind},
		"revisions first":         {revisionKind, configKind, "ConfigMap"},
		"the serving one is late": {"ConfigMap", revisionKind + "/web-1", configKind, revisionKind + "/web-3", "", revisionKind + "/web-2"},
	} {
		t.Run(name, func(t *testing.T) {
			c := cluster.Parallel(t)
			c.Run("kubectl create configmap settings --from-literal=MODE=first")
			c.Deploy(fixture.Config("web", fixture.Replicas(2), fixture.Hook("pre", abort, "true"), fixture.EnvFrom("settings"), fixture.Annotated(extension.CopiesAnnotation, "configmaps")))
			setMode(c, "second")
			c.Edit("web", fixture.Version(2))
			c.RolledOut("web", 2)
			c.Edit("web", fixture.Image(fixture.ImageBroken), fixture.Timeout(3))
			c.Phase("web-3", revision.Failed)
			sizes := harness.Sizes{"web-1": 0, "web-2": 2, "web-3": 0}
			c.AwaitSizes(sizes)
			saved := c.BackUp("configmaps,dc,rc")
			c.ReplaceNamespace()

			started := startedPods(c)
			for _, next := range order {
				if next == "" {
					c.Holds("it waits", 7*time.Second, func() bool { return restore.Waiting(c.Get("web")) })
					harness.Contains(t, c.Run("kubectl get dc -o wide"), "Restoring")
				}
				c.Restore(saved, next)
			}
			c.Says("web", appsv1.DeploymentStalled, "web-2 serves")
			c.StaysAt("web", 3)
			harness.Equal(t, "sizes", c.Sizes(), sizes)
			harness.Equal(t, "what had pods", started(), []string{"web-2"})

			c.Run("kubectl dc undo web --to-revision=1")
			c.RolledOut("web", 4)
			_, mode := modeOf(c, "web-4")
			harness.Equal(t, "mode", mode, "first")
			c.Run("kubectl delete dc web")
			c.Until("the copies go with their config", func() bool { return !strings.Contains(c.Run("kubectl get configmaps"), "settings-") })
		})
	}
}

func TestRestoredReleaseWaitsAndCanBeApproved(t *testing.T) {
	c := cluster.Parallel(t)
	c.Feed("kubectl create -f -", serviceManifest)
	c.Deploy(fixture.Config("web", fixture.Release(blueGreen)))
	c.Edit("web", fixture.Version(2))
	c.AwaitsApproval("web", 2)
	saved := c.BackUp("services,dc,rc")
	c.ReplaceNamespace()

	c.Restore(saved, "Service", revisionKind)
	awaitSelected(c, "web-1")
	c.Holds("the preview gets no requests", 3*time.Second, func() bool { return !slices.Contains(readyRevisions(c, serviceOf(c).Spec.Selector), "web-2") })
	c.Restore(saved, configKind)
	c.AwaitsApproval("web", 2)
	c.Run("kubectl dc approve web")
	awaitSelected(c, "web-2")
	c.Run("kubectl dc approve web --all-steps")
	c.RolledOut("web", 2)
	c.Until("only the user's Service is left", func() bool { return c.Run("kubectl get services -o name") == "service/web\n" })
}

func TestRestoredGateOpensWithOneResume(t *testing.T) {
	c := cluster.Parallel(t)
	c.Deploy(fixture.Config("web", fixture.Replicas(2), fixture.Annotated(extension.PauseAtAnnotation, "1")))
	c.Edit("web", fixture.Version(2))
	c.Says("web", appsv1.DeploymentProgressing, "has reached the gate")
	c.Until("the pause is on record", func() bool { state, _ := c.Revision("web-2").State(); return state.Gate.PausedGeneration > 0 })
	saved := c.BackUp("dc,rc")
	c.ReplaceNamespace()
	c.Restore(saved, configKind, revisionKind)
	c.Says("web", appsv1.DeploymentProgressing, "has reached the gate")
	c.Holds("it stays there", 2*time.Second, func() bool { return c.Sizes()["web-2"] == 1 })
	c.Run("kubectl dc resume web")
	c.RolledOut("web", 2)
}

func TestConfigWithoutItsRevisionsRollsOut(t *testing.T) {
	c := cluster.Parallel(t)
	for _, name := range []string{"patient", "hurried"} {
		c.Deploy(fixture.Config(name))
	}
	saved, other := c.BackUp("dc"), cluster.Case(t)
	other.Restore(saved, configKind)
	harness.Equal(t, "a copy in another namespace waits", restore.Waiting(other.Get("patient")), false)
	other.RolledOut("patient", 1)

	c.Run("kubectl dc delete patient hurried")
	c.Restore(saved, configKind)
	c.Says("hurried", appsv1.DeploymentReconciling, "'kubectl dc latest hurried' rolls it out now")
	c.Run("kubectl dc latest hurried")
	c.RolledOut("hurried", 1)
	harness.Equal(t, "the other still waits", restore.Waiting(c.Get("patient")), true)
	c.Run("kubectl dc status patient")
}
