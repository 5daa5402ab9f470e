//go:build e2e

// Package e2e tests the installed server with real containers and the real oc, on the cluster of KUBECONFIG.
package e2e

import (
	"cmp"
	"log"
	"os"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
	"github.com/dc-apiserver/dc-apiserver/test/harness"
)

var cluster harness.Cluster

const abort = appsv1.LifecycleHookFailurePolicyAbort

func TestMain(m *testing.M) {
	kubeconfig := os.Getenv("KUBECONFIG")
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if kubeconfig == "" || err != nil {
		log.Fatalf("set KUBECONFIG to a cluster that has dc-apiserver installed, or run: sudo hack/with-cluster.sh make e2e (%v)", err)
	}
	config.QPS = -1
	cluster = harness.Cluster{Kubeconfig: kubeconfig, Config: config}
	m.Run()
}

// app is a config whose containers print their version and stay. E2E_IMAGE names a busybox that the nodes can get.
func app(edits ...fixture.Edit) *appsv1.DeploymentConfig {
	return fixture.Config("web", append([]fixture.Edit{fixture.Version(1), fixture.Container(func(c *corev1.Container) {
		c.Image = cmp.Or(os.Getenv("E2E_IMAGE"), "busybox:1.37")
		c.Command = []string{"sh", "-c", `trap 'sleep 1; exit' TERM; echo "version $VERSION"; sleep 100000 & wait`}
	})}, edits...)...)
}

func underBothExecutors(t *testing.T, test func(c *harness.Case, executor fixture.Edit)) {
	t.Parallel()
	for _, executor := range []string{"controller", "pod"} {
		t.Run(executor, func(t *testing.T) {
			test(cluster.Parallel(t), fixture.Annotated(extension.ExecutorAnnotation, executor))
		})
	}
}

func TestRecreateRunsHooksAndNeverOverlaps(t *testing.T) {
	underBothExecutors(t, func(c *harness.Case, executor fixture.Edit) {
		c.Deploy(app(executor, fixture.Replicas(2), fixture.Recreate))
		stop := c.ObservePods("deployment", func(pods []*corev1.Pod) {
			live := sets.New[string]()
			for _, pod := range slices.DeleteFunc(pods, revision.PodEnded) {
				live.Insert(pod.Labels["deployment"])
			}
			if live.Len() > 1 {
				c.Errorf("%v run at once", sets.List(live))
			}
		})
		defer stop()
		c.Edit("web", fixture.Version(2), fixture.Hook("pre", abort, "sleep 3; echo before $VERSION"),
			fixture.Hook("mid", abort, "echo between"), fixture.Hook("post", appsv1.LifecycleHookFailurePolicyIgnore, "echo after; false"))
		c.Revision("web-2")
		harness.Contains(c, c.Run("oc logs -f dc/web"), "--> pre: Running hook pod ...", "before 2", "--> pre: Success",
			"web-1 down to 0", "between", "web-2 up to 1", "web-2 up to 2", "after", "ignored", "--> Success")
		c.RolledOut("web", 2)
		harness.Contains(c, c.Run("oc logs dc/web"), "version 2")
	})
}

func TestFailedHookThenRetry(t *testing.T) {
	underBothExecutors(t, func(c *harness.Case, executor fixture.Edit) {
		c.Run("kubectl create configmap verdict --from-literal=CODE=3")
		c.Deploy(app(executor, fixture.Container(func(c *corev1.Container) {
			c.EnvFrom = []corev1.EnvFromSource{{ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "verdict"}}}}
		})))
		c.Edit("web", fixture.Version(2), fixture.Hook("post", abort, "echo checking; exit $CODE"))
		c.Says("web", appsv1.DeploymentStalled, "exited with code 3")
		c.AwaitSizes(harness.Sizes{"web-1": 1, "web-2": 0})
		harness.Contains(c, c.Run("oc logs dc/web"), "checking", "--> Failed")

		c.Run(`kubectl patch configmap verdict -p {"data":{"CODE":"0"}}`)
		c.Run("oc rollout retry dc/web")
		c.RolledOut("web", 2)
	})
}

func TestRetryHookRestartsItsContainer(t *testing.T) {
	underBothExecutors(t, func(c *harness.Case, executor fixture.Edit) {
		c.Deploy(app(executor, fixture.Hook("pre", appsv1.LifecycleHookFailurePolicyRetry, "test -e /dev/shm/second || { touch /dev/shm/second; exit 1; }")))
		text, err := c.Apps.AppsV1().RESTClient().Get().Namespace(c.Namespace).Resource("deploymentconfigs").Name("web").
			SubResource("log").Param("rollout", "true").DoRaw(c.Context())
		c.Must(err)
		harness.Contains(c, string(text), "--> pre: Retrying hook pod (retry #1)", "--> pre: Success")
	})
}

func TestStatusNamesAMissingVolume(t *testing.T) {
	c := cluster.Parallel(t)
	c.Create(app(fixture.Container(func(c *corev1.Container) { c.VolumeMounts = []corev1.VolumeMount{{Name: "keys", MountPath: "/keys"}} }),
		func(c *appsv1.DeploymentConfig) {
			c.Spec.Template.Spec.Volumes = []corev1.Volume{{Name: "keys", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: "absent"}}}}
		}))
	c.Says("web", appsv1.DeploymentProgressing, `secret "absent" not found`)
	c.Run("oc rollout cancel dc/web")
	c.Says("web", appsv1.DeploymentProgressing, "RolloutCancelled")
}

func TestLostDeployerRepeatsNoHook(t *testing.T) {
	c := cluster.Parallel(t)
	c.Create(app(fixture.Annotated(extension.ExecutorAnnotation, "pod"), fixture.Hook("pre", abort, "true"), fixture.Hook("post", abort, "sleep 8")))
	post := c.Pod("web-1-hook-post", corev1.PodRunning)
	c.Run("kubectl delete pod web-1-deploy web-1-hook-pre --now --wait=false")
	c.RolledOut("web", 1)
	harness.Equal(t, "hook pods", c.PodUIDs(revision.HelperTypeLabel), []types.UID{post.UID})
}

func TestScriptAroundTheDeployer(t *testing.T) {
	c := cluster.Parallel(t)
	c.Deploy(app(fixture.Replicas(2), fixture.Bounds("1", "0")))
	c.Edit("web", fixture.Version(2), fixture.Hook("pre", abort, "echo migrated"),
		fixture.Script("set -e; openshift-deploy --until=pre; openshift-deploy --until=50%; echo halfway; openshift-deploy; echo finished"))
	c.RolledOut("web", 2)
	text := c.Run("kubectl logs web-2-deploy")
	harness.Contains(t, text, "migrated", "--> Reached pre", "--> Reached 50%", "halfway", "--> Success", "finished")
	harness.Equal(t, "runs of the hook", strings.Count(text, "migrated"), 1)
}

func TestActiveDeadline(t *testing.T) {
	underBothExecutors(t, func(c *harness.Case, executor fixture.Edit) {
		c.Create(app(executor, fixture.Timeout(15), fixture.Hook("pre", abort, "sleep 1000"),
			func(c *appsv1.DeploymentConfig) { c.Spec.Strategy.ActiveDeadlineSeconds = new(int64(16)) }))
		c.Says("web", appsv1.DeploymentStalled, "activeDeadlineSeconds")
	})
}

func TestLogIsFollowedPastAMinute(t *testing.T) {
	c := cluster.Parallel(t)
	c.Create(app(fixture.Hook("pre", abort, "sleep 68; echo at last")))
	c.Revision("web-1")
	harness.Contains(t, c.Run("oc logs -f dc/web"), "at last", "--> Success")
}
