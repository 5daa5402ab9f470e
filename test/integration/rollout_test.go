package integration

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
	"github.com/dc-apiserver/dc-apiserver/test/harness"
	"github.com/dc-apiserver/dc-apiserver/test/simnode"
)

func TestRevisionLooksAsOnOpenShift(t *testing.T) {
	c := cluster.Parallel(t)
	c.Deploy(fixture.Config("web", fixture.Replicas(2), fixture.Annotated(revision.ChangeCauseAnnotation, "release 1")))
	r := c.Revision("web-1")
	harness.Equal(t, "selector", r.Spec.Selector, map[string]string{"app": "web", "deployment": "web-1", "deploymentconfig": "web"})
	maps.DeleteFunc(r.Annotations, func(key, _ string) bool {
		return strings.HasPrefix(key, extension.Prefix) || key == "openshift.io/encoded-deployment-config"
	})
	harness.Equal(t, "annotations", r.Annotations, map[string]string{
		"openshift.io/deployment-config.name": "web", "openshift.io/deployment-config.latest-version": "1", "openshift.io/deployment.phase": "Complete",
		"openshift.io/deployment.status-reason": "config change", "openshift.io/deployment.replicas": "2", "kubernetes.io/change-cause": "release 1",
	})
	harness.Contains(t, c.Run("oc rollout status dc/web"), `replication controller "web-1" successfully rolled out`)
	harness.Contains(t, c.Run("oc rollout history dc/web"), "1", "Complete", "config change")

	c.Edit("web", fixture.MinReady(3))
	c.Until("minReadySeconds reaches the revision", func() bool { return c.Revision("web-1").Spec.MinReadySeconds == 3 })
	c.StaysAt("web", 1)
	harness.Equal(t, "managed fields", c.Revision("web-1").ManagedFields, nil)
}

func TestRolloutsOnADeadNodeDoNotBlockTheirNamespace(t *testing.T) {
	c := cluster.Parallel(t)
	for i := range 40 {
		c.Create(fixture.Config(fmt.Sprint("stuck", i), func(c *config) { c.Spec.Template.Spec.NodeName = "dead" }))
	}
	c.Deploy(fixture.Config("web"))
	for i := range 40 {
		c.Phase(fmt.Sprintf("stuck%d-1", i), revision.Running)
	}
}

func TestFailureGoesBackAndSaysWhy(t *testing.T) {
	c := cluster.Parallel(t)
	c.Deploy(fixture.Config("web", fixture.Replicas(4), fixture.Bounds("1", "1"), fixture.Timeout(5)))
	fewest := 4
	stop := c.ObservePods("app", func(pods []*corev1.Pod) {
		fewest = min(fewest, len(slices.DeleteFunc(pods, func(pod *corev1.Pod) bool { return !revision.PodReady(pod) })))
	})
	c.Edit("web", fixture.Image(fixture.ImageBroken))
	c.Phase("web-2", revision.Failed)
	c.AwaitSizes(harness.Sizes{"web-1": 4, "web-2": 0})
	stop()
	harness.Equal(t, "fewest ready pods", fewest, 3)
	harness.Contains(t, c.Says("web", appsv1.DeploymentProgressing, "ProgressDeadlineExceeded").Message,
		`replication controller "web-2" has failed progressing`, "container app exited with code 1", "web-1 serves")
	c.Fails("oc rollout status dc/web")
	c.StaysAt("web", 2)
}

func TestNewerChangeSupersedes(t *testing.T) {
	c := cluster.Parallel(t)
	c.Deploy(fixture.Config("web", func(c *config) { c.Spec.RevisionHistoryLimit = new(int32(1)) }))
	c.Edit("web", fixture.Image(fixture.ImageBroken))
	c.Says("web", appsv1.DeploymentProgressing, "CrashLoopBackOff")
	c.Edit("web", fixture.Image(fixture.ImageV2))
	c.RolledOut("web", 3)
	harness.Equal(t, "reason", c.Revision("web-2").Reason(), "newer deployment was found running")
	c.AwaitSizes(harness.Sizes{"web-2": 0, "web-3": 1})
}

func TestGatesPauseAndScalingGoesOn(t *testing.T) {
	c := cluster.Parallel(t)
	c.Deploy(fixture.Config("web", fixture.Replicas(4), fixture.Annotated(extension.PauseAtAnnotation, "1,50%")))
	c.Edit("web", fixture.Version(2))
	c.Says("web", appsv1.DeploymentProgressing, "is paused: it has reached the gate at 1,")
	harness.Equal(t, "sizes", c.Sizes(), harness.Sizes{"web-1": 3, "web-2": 1})
	c.Edit("web", fixture.Replicas(6))
	c.AwaitSizes(harness.Sizes{"web-1": 5, "web-2": 1})
	c.Run("oc rollout resume dc/web")
	c.Says("web", appsv1.DeploymentProgressing, "is paused: it has reached the gate at 50%")
	harness.Equal(t, "sizes", c.Sizes(), harness.Sizes{"web-1": 3, "web-2": 3})
	c.Run("oc rollout resume dc/web")
	c.RolledOut("web", 2)
}

func TestVanishedHookPodCountsAsFailed(t *testing.T) {
	c := cluster.Parallel(t)
	for name, policy := range map[string]appsv1.LifecycleHookFailurePolicy{"once": abort, "again": again} {
		c.Create(fixture.Config(name, fixture.Hook("pre", policy, "sleep")))
		c.Says(name, appsv1.DeploymentProgressing, "is at work")
		c.Until("the pod is on record", func() bool { state, _ := c.Revision(name + "-1").State(); return state.Hook.PodUID != "" })
		c.Run("kubectl delete pod " + name + "-1-hook-pre")
	}
	c.Says("once", appsv1.DeploymentStalled, "the pre hook failed")
	c.Must(simnode.Finish(c.Context(), c.Kube, c.Pod("again-1-hook-pre", corev1.PodRunning), 0))
	c.RolledOut("again", 1)
}

func TestRefusedPodIsNamedRetriedAndTimesOut(t *testing.T) {
	c := cluster.Parallel(t)
	account := func(name string) fixture.Edit {
		return func(c *config) { c.Spec.Template.Spec.ServiceAccountName = name }
	}
	c.Create(fixture.Config("late", account("late"), fixture.Hook("pre", abort, "true")))
	c.Create(fixture.Config("never", account("never"), fixture.Hook("pre", abort, "true"), fixture.Timeout(3)))
	c.Create(fixture.Config("plain", account("never")))
	c.Says("late", appsv1.DeploymentProgressing, `serviceaccount "late" not found`)
	c.Run("kubectl create serviceaccount late")
	c.RolledOut("late", 1)
	c.Says("never", appsv1.DeploymentStalled, `serviceaccount "never" not found`)
	c.Says("plain", appsv1.DeploymentReplicaFailure, `serviceaccount "never" not found`)
}

func TestDeployerPod(t *testing.T) {
	c := cluster.Parallel(t)
	c.Run("kubectl run web-1-deploy --image=foreign --restart=Never --labels=" + revision.HelperLabel + "=web-1")
	c.Pod("web-1-deploy", corev1.PodSucceeded)
	c.Create(fixture.Config("web", fixture.Replicas(2), fixture.Script("sleep")))
	c.Says("web", appsv1.DeploymentProgressing, "does not belong to web-1")
	c.Run("kubectl delete pod web-1-deploy")

	pod := c.Pod("web-1-deploy", corev1.PodRunning)
	container := pod.Spec.Containers[0]
	harness.Equal(t, "operator's settings", fmt.Sprintln(container.Image, container.ImagePullPolicy, pod.Spec.ImagePullSecrets, container.Env[len(container.Env)-1].Value),
		"dc-apiserver Never [{mirror}] http://proxy.example.com\n")
	c.Run("kubectl auth can-i update replicationcontrollers --as=system:serviceaccount:" + c.Namespace + ":deployer")
	c.Fails("kubectl auth can-i get secrets --as=system:serviceaccount:" + c.Namespace + ":deployer")
	c.Must(simnode.Finish(c.Context(), c.Kube, pod, 0))
	c.RolledOut("web", 1)

	c.EditRevision("web-1", func(r *revision.Revision) { r.Cancel(revision.ReasonCancelled) })
	c.AwaitEvent("FailedCancellation")
	harness.Equal(t, "phase", c.Revision("web-1").Phase(), revision.Complete)

	c.Edit("web", fixture.Version(2))
	c.Phase("web-2", revision.Running)
	c.Run("kubectl delete pod web-2-deploy")
	c.Says("web", appsv1.DeploymentStalled, "not run twice unasked")

	c.Run("kubectl delete dc/web --cascade=orphan")
	c.Run("kubectl delete rc/web-1 --cascade=orphan")
	c.Until("the orphaned deployer is removed", func() bool { return len(c.PodUIDs(revision.HelperLabel)) == 0 })
}

func TestOwnership(t *testing.T) {
	c := cluster.Parallel(t)
	c.Deploy(fixture.Config("web"))
	c.Edit("web", fixture.Version(2))
	c.RolledOut("web", 2)
	pods := c.PodUIDs("deployment=web-2")

	c.Run("kubectl delete dc/web --cascade=orphan")
	c.Create(fixture.Config("web", fixture.Version(2)))
	adopter := c.RolledOut("web", 2)
	harness.Equal(t, "adopted", metav1.IsControlledBy(c.Revision("web-2"), adopter), true)
	harness.Equal(t, "pods", c.PodUIDs("deployment=web-2"), pods)

	c.Run("kubectl label rc/web-1 " + revision.ConfigLabel + "-")
	c.Until("web-1 is released", func() bool { return len(c.Revision("web-1").OwnerReferences) == 0 })

	deleted := c.Revision("web-2").UID
	c.Run("kubectl delete rc/web-2")
	c.Until("web-2 is made again", func() bool { return c.Revision("web-2").UID != deleted })
	c.RolledOut("web", 2)

	c.Run("kubectl delete dc/web --cascade=foreground")
	c.AwaitSizes(harness.Sizes{"web-1": 0})
}

func TestForeignControllerOfTheSameName(t *testing.T) {
	c := cluster.Parallel(t)
	foreign := fixture.Revision(fixture.Config("web"), 1, revision.Complete, 1)
	foreign.ObjectMeta = metav1.ObjectMeta{Name: "web-1"}
	c.OK(c.RCs.Create(c.Context(), foreign.ReplicationController, metav1.CreateOptions{}))
	c.Create(fixture.Config("web", fixture.Replicas(2)))
	c.Says("web", appsv1.DeploymentProgressing, "ReplicationControllerCreateError")
	harness.Equal(t, "sizes", c.Sizes(), harness.Sizes{"web-1": 1})
	c.Run("kubectl delete rc/web-1")
	c.RolledOut("web", 1)
}

func TestDamagedAnnotationIsReportedAndCostsNoPod(t *testing.T) {
	c := cluster.Parallel(t)
	for name, key := range map[string]string{"a": revision.EncodedConfigAnnotation, "b": revision.PhaseAnnotation, "c": revision.StateAnnotation} {
		c.Deploy(fixture.Config(name))
		c.EditRevision(name+"-1", func(r *revision.Revision) { r.Annotations[key] = "{oops" })
		c.Says(name, appsv1.DeploymentRevisionDamaged, key)
	}
	c.Holds("all three serve", 2*time.Second, func() bool { return maps.Equal(c.Sizes(), harness.Sizes{"a-1": 1, "b-1": 1, "c-1": 1}) })
	for _, name := range []string{"a", "b", "c"} {
		c.Edit(name, fixture.Image(fixture.ImageV2))
		harness.Equal(t, "damage", c.RolledOut(name, 2).Status.Condition(appsv1.DeploymentRevisionDamaged).Status, "")
	}
}
