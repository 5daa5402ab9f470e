package integration

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
	"github.com/dc-apiserver/dc-apiserver/test/harness"
	"github.com/dc-apiserver/dc-apiserver/test/simnode"
)

func crashPods(c *harness.Case, revisionName string) {
	pods, err := c.Pods.List(c.Context(), metav1.ListOptions{LabelSelector: revision.PodRevisionLabel + "=" + revisionName})
	c.Must(err)
	for _, pod := range pods.Items {
		c.OK(c.Pods.UpdateStatus(c.Context(), simnode.Crashing(&pod), metav1.UpdateOptions{}))
	}
}

func words(text string) string { return strings.Join(strings.Fields(text), " ") }

func TestApplicationThatIsDownLooksDown(t *testing.T) {
	c := cluster.Parallel(t)
	c.Deploy(fixture.Config("web"))
	c.Deploy(fixture.Config("sound"))
	crashPods(c, "web-1")
	c.Says("web", appsv1.DeploymentReconciling, "PodsFailing")
	harness.Contains(t, c.Fails("kubectl dc status web"), "0 of 1 pods available", "CrashLoopBackOff")
	harness.Contains(t, words(c.Run("kubectl get dc -o wide")), "app=sound 1/1 Healthy", "app=web 0/1 Down")
	harness.Contains(t, words(c.Run("kubectl dc list -A")), c.Namespace+" sound 1/1 Healthy 1 1", c.Namespace+" web 0/1 Down 1 1")
	harness.Contains(t, c.Run("kubectl dc list"), "CrashLoopBackOff")
}

func TestChangeToAPausedConfigIsNoSuccess(t *testing.T) {
	c := cluster.Parallel(t)
	c.Deploy(fixture.Config("web"))
	c.Run("kubectl dc pause web")
	c.Run("kubectl dc status web")
	c.Edit("web", fixture.Version(2))
	harness.Equal(t, "Reconciling", c.Says("web", appsv1.DeploymentReconciling, "it is paused").Status, corev1.ConditionTrue)
	harness.Contains(t, c.Fails("kubectl dc status web --timeout=1s"), "it is paused", "kubectl dc resume")
	c.Run("kubectl dc status web --revision=1")
	c.Run("kubectl dc resume web")
	c.RolledOut("web", 2)
}

func TestCanaryThatCrashesAtItsGate(t *testing.T) {
	c := cluster.Parallel(t)
	c.Deploy(fixture.Config("web", fixture.Replicas(2), fixture.Annotated(extension.PauseAtAnnotation, "1")))
	c.Edit("web", fixture.Version(2), fixture.Timeout(15))
	c.Says("web", appsv1.DeploymentProgressing, "is paused: it has reached the gate")
	crashPods(c, "web-2")
	c.Says("web", appsv1.DeploymentProgressing, "CrashLoopBackOff")
	c.AwaitSizes(harness.Sizes{"web-1": 2, "web-2": 1})
	harness.Contains(t, c.Says("web", appsv1.DeploymentStalled, "unavailable for 15s").Message, "CrashLoopBackOff")
}

func TestHookThatWasDeletedByForceIsNotRunBlindly(t *testing.T) {
	c := cluster.Parallel(t)
	c.Create(fixture.Config("web", fixture.Hook("pre", again, "sleep")))
	c.Until("the hook has started", func() bool { state, _ := c.Revision("web-1").State(); return state.Hook != nil && state.Hook.Runs > 0 })
	c.Run("kubectl delete pod web-1-hook-pre --force --grace-period=0")
	c.Says("web", appsv1.DeploymentStalled, "may still run")
	harness.Equal(t, "hook pods", len(c.PodUIDs(revision.HelperLabel)), 0)
}

func TestRefusedScaleUpIsNamedAndTimesOut(t *testing.T) {
	c := cluster.Parallel(t)
	c.Deploy(fixture.Config("scaled", fixture.Replicas(2)))
	c.Feed("kubectl create -f -", strings.ReplaceAll(`---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: NS}, spec: {
  validations: [{expression: "object.spec.replicas <= 2", message: at most two replicas}],
  matchConstraints: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: NS}},
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [replicationcontrollers]}]}}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: NS}, spec: {policyName: NS, validationActions: [Deny]}}
`, "NS", c.Namespace))
	c.Until("the policy applies", func() bool {
		_, err := c.Try(`kubectl patch rc/scaled-1 --dry-run=server -p {"spec":{"replicas":3}}`, "")
		return err != nil
	})
	c.Create(fixture.Config("first", fixture.Replicas(3), fixture.Timeout(3)))
	c.Edit("scaled", fixture.Image(fixture.ImageBroken))
	c.Phase("scaled-2", revision.Running)
	c.Edit("scaled", fixture.Replicas(5))
	c.Says("scaled", appsv1.DeploymentProgressing, "at most two replicas")
	harness.Contains(t, c.Says("first", appsv1.DeploymentStalled, "no progress for 3s").Message, "first-1 cannot be scaled to 3", "at most two replicas")
}

func TestIdlingGetsAWarning(t *testing.T) {
	c := cluster.Parallel(t)
	c.Create(fixture.Config("web", fixture.Manual))
	harness.Contains(t, c.Run("kubectl annotate dc/web idling.alpha.openshift.io/idled-at=2030-01-01T00:00:00Z"), "Warning", "nothing on this cluster wakes")
}

func TestHookSidecarsMustBeNativeSidecars(t *testing.T) {
	c := cluster.Parallel(t)
	withInit := func(c *config) {
		c.Spec.Template.Spec.InitContainers = []corev1.Container{{Name: "init", Image: fixture.ImageV1}}
	}
	for value, want := range map[string]string{"init": "restartPolicy: Always", "app": "native sidecar", "a,,b": "not the name of a container"} {
		harness.Refused(t, errorOf(tryCreate(c, withInit, fixture.Annotated(extension.HookSidecarsAnnotation, value))), 422, "hook-sidecars", want)
	}
}
