package integration

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/approval"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision/change"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
	"github.com/dc-apiserver/dc-apiserver/test/harness"
	"github.com/dc-apiserver/dc-apiserver/test/simnode"
)

func approve(c *harness.Case, request appsv1.DeploymentApproval) error {
	request.Name = "web"
	return errorOf(approval.Approve(c.Context(), c.Apps.AppsV1(), c.Namespace, &request, metav1.CreateOptions{}))
}

func awaitMetric(c *harness.Case, series string) {
	c.Until("the metrics have "+series, func() bool {
		_, _, text := getDirectly(c, "/metrics", asAdmin(c))
		return strings.Contains(text, series)
	})
}

func TestStepsWaitForThoseWhoMayApprove(t *testing.T) {
	c := cluster.Parallel(t)
	c.Grant("editor", "edit", "patch deploymentconfigs")
	c.Grant("approver", "dc-apiserver-approve", "get deploymentconfigs")
	c.Deploy(fixture.Config("web", fixture.Replicas(4), fixture.Release("steps: [{pods: 1, approve: true}, {pods: 50%, approve: true}, {pods: 100%, for: 1h}]")))
	harness.Refused(t, approve(c, appsv1.DeploymentApproval{Revision: 1}), 422, "already Complete")

	c.Run("oc set env dc/web VERSION=2 --as=editor")
	c.AwaitsApproval("web", 2)
	c.AwaitSizes(harness.Sizes{"web-1": 3, "web-2": 1})
	harness.Equal(t, "generation", c.Get("web").Generation, 2)
	harness.Contains(t, c.Fails("kubectl dc approve web --as=editor"), "forbidden")
	harness.Refused(t, approve(c, appsv1.DeploymentApproval{Revision: 1}), 422, "revision 1 is not the latest")
	harness.Refused(t, approve(c, appsv1.DeploymentApproval{Revision: 2, Step: 2}), 422, "not at step 2")
	c.Run("kubectl dc approve web --dry-run")
	harness.Equal(t, "approvals after a dry run", strings.Count(c.Get("web").Annotations[extension.HistoryAnnotation], "approvals"), 0)

	c.Run("kubectl dc approve web --as=approver")
	c.AwaitSizes(harness.Sizes{"web-1": 2, "web-2": 2})
	c.Run("kubectl scale dc/web --replicas=8")
	c.AwaitSizes(harness.Sizes{"web-1": 4, "web-2": 4})
	c.AwaitsApproval("web", 2)
	c.Must(approve(c, appsv1.DeploymentApproval{Revision: 2, Step: 2}))
	c.Says("web", appsv1.DeploymentReconciling, "it stays until")
	harness.Contains(t, c.Fails("kubectl dc status web --timeout=1s"), "✓ step 1", "approver approved step 1", "▸ step 3: 8 of 8 pods, for 60m", "left")
	harness.Contains(t, c.Fails("kubectl dc approve web"), "needs no approval")

	c.Run("kubectl dc approve web --revision=2 --all-steps")
	c.RolledOut("web", 2)
	for _, command := range []string{"history", "describe"} {
		harness.Contains(t, c.Run("kubectl dc "+command+" web"), "editor", "approver approved step 1", "admin approved step 2", "admin skipped the steps from 3 on")
	}
}

func TestAuthorCannotBeForged(t *testing.T) {
	c := cluster.Parallel(t)
	c.Deploy(fixture.Config("web"))
	forged := c.Edit("web", fixture.Version(2), change.Change{Revision: 2, By: "someone", BackTo: 1, Now: true}.NoteOn)
	harness.Equal(t, "the change", change.Of(forged), change.Change{Config: c.Namespace + "/web", Revision: 2, By: "admin"})
}

func TestBadPlanIsRefusedWithItsPath(t *testing.T) {
	c := cluster.Parallel(t)
	const at = "metadata.annotations[dc-apiserver.io/release]."
	plan := fixture.Release("steps: [{pods: 1}]")
	harness.Refused(t, errorOf(tryCreate(c, fixture.Release("steps: [{pods: 1}, {pod: 2}]"))), 422, at+"steps[1].pod")
	harness.Refused(t, errorOf(tryCreate(c, plan, fixture.Recreate)), 422, at+"steps", "Rolling")
	harness.Refused(t, errorOf(tryCreate(c, plan, fixture.Annotated(extension.PauseAtAnnotation, "1"))), 422, at+"steps", "pause-at")
	harness.Refused(t, errorOf(tryCreate(c, fixture.Release("{steps: [{pods: 1}], checks: [{name: a, run: {containerName: db, command: [x]}}]}"))), 422, at+"checks[0].run.containerName")
	harness.Refused(t, errorOf(tryCreate(c, fixture.Annotated(extension.CopiesAnnotation, "yes"))), 422, "configmaps")
}

func TestCheckPodDecides(t *testing.T) {
	c := cluster.Parallel(t)
	c.Deploy(fixture.Config("web", fixture.Replicas(2), fixture.Release("{steps: [{pods: 1}], checks: [{name: smoke, run: {command: [sleep]}}]}")))
	c.Edit("web", fixture.Version(2))
	lost := c.Pod("web-2-check-1-smoke", corev1.PodRunning)
	c.Must(c.Pods.Delete(c.Context(), lost.Name, metav1.DeleteOptions{}))
	c.Until("a lost pod gives no verdict", func() bool { return c.Pod(lost.Name, corev1.PodRunning).UID != lost.UID })
	c.Must(simnode.Finish(c.Context(), c.Kube, c.Pod(lost.Name, corev1.PodRunning), 7))
	c.Says("web", appsv1.DeploymentStalled, "at step 1 of 1, the check smoke failed")
	harness.Contains(t, c.AwaitEvent("CheckFailed"), "smoke", "code 7")
	c.AwaitSizes(harness.Sizes{"web-1": 2, "web-2": 0})
	awaitMetric(c, `dc_apiserver_check_results_total{outcome="failed",type="run"}`)

	c.Edit("web", fixture.Version(3))
	c.Must(simnode.Finish(c.Context(), c.Kube, c.Pod("web-3-check-1-smoke", corev1.PodRunning), 0))
	c.RolledOut("web", 3)
}

func TestRestartFailsAStepAndDeletionDoesNot(t *testing.T) {
	c := cluster.Parallel(t)
	c.Deploy(fixture.Config("web", fixture.Replicas(2), fixture.Release("steps: [{pods: 1, approve: true}]")))
	c.Edit("web", fixture.Version(2))
	c.AwaitsApproval("web", 2)
	c.Run("kubectl delete pod -l deployment=web-2")
	c.Holds("the rollout goes on", 2*time.Second, func() bool { return c.Revision("web-2").Phase() == revision.Running })
	c.Until("the new pod has restarted", func() bool {
		pods, err := c.Pods.List(c.Context(), metav1.ListOptions{LabelSelector: "deployment=web-2", FieldSelector: "status.phase=Running"})
		if c.Must(err); len(pods.Items) == 0 {
			return false
		}
		pods.Items[0].Status.ContainerStatuses[0].RestartCount++
		return errorOf(c.Pods.UpdateStatus(c.Context(), &pods.Items[0], metav1.UpdateOptions{})) == nil
	})
	c.Says("web", appsv1.DeploymentStalled, "container app has restarted")
}

func TestHoldKeepsThePodsUntilSomeoneOverrules(t *testing.T) {
	c := cluster.Parallel(t)
	c.Deploy(fixture.Config("web", fixture.Replicas(2), fixture.Release("{onFailure: hold, steps: [{pods: 1}], checks: [{name: smoke, run: {command: [exit 1]}}]}")))
	c.Edit("web", fixture.Version(2))
	c.Says("web", appsv1.DeploymentStalled, "is held")
	harness.Contains(t, c.Fails("kubectl dc status web"), "revision 2 is held", "smoke")
	c.AwaitSizes(harness.Sizes{"web-1": 1, "web-2": 1})
	c.Run("kubectl dc approve web")
	c.RolledOut("web", 2)
	harness.Contains(t, c.Run("kubectl dc history web"), "admin overruled the failure of step 1")
}

func TestHeldTimeoutEndsByItself(t *testing.T) {
	c := cluster.Parallel(t)
	c.Create(fixture.Config("web", fixture.Recreate, fixture.Timeout(2), fixture.Image(fixture.ImageBroken), fixture.Release("onFailure: hold")))
	harness.Contains(t, c.Says("web", appsv1.DeploymentStalled, "is held").Message, "CrashLoopBackOff")
	pods, err := c.Pods.List(c.Context(), metav1.ListOptions{})
	c.Must(err)
	c.OK(c.Pods.UpdateStatus(c.Context(), simnode.Running(&pods.Items[0], true), metav1.UpdateOptions{}))
	harness.Equal(t, "Stalled", c.RolledOut("web", 1).Status.Condition(appsv1.DeploymentStalled).Status, corev1.ConditionFalse)
}

func TestWayBackSkipsTheSteps(t *testing.T) {
	c := cluster.Parallel(t)
	c.Deploy(fixture.Config("web", fixture.Version(1), fixture.Release("steps: [{pods: 1, approve: true}]")))
	c.Edit("web", fixture.Version(2))
	c.AwaitsApproval("web", 2)
	c.Run("kubectl dc approve web")
	c.RolledOut("web", 2)
	c.Run("oc rollout undo dc/web")
	c.RolledOut("web", 3)
	harness.Contains(t, c.Run("kubectl dc logs web --rollout"), "Skipping the steps: it is the same as web-1")

	c.Edit("web", fixture.Version(2))
	c.AwaitsApproval("web", 4)
	c.Edit("web", fixture.Version(1))
	c.RolledOut("web", 5)
	harness.Contains(t, c.Run("kubectl dc history web"), "admin approved step 1; withdrawn", "undo to revision 1", "superseded by revision 5", "the same as revision 3")
}

func TestUndoNowPassesGatesAndHooks(t *testing.T) {
	c := cluster.Parallel(t)
	c.Deploy(fixture.Config("web", fixture.Replicas(3), fixture.Annotated(extension.PauseAtAnnotation, "1")))
	c.Edit("web", fixture.Version(2))
	c.Says("web", appsv1.DeploymentProgressing, "it has reached the gate")
	c.Edit("web", fixture.Hook("pre", abort, "exit 1"), fixture.Hook("post", abort, "exit 1"))
	harness.Contains(t, c.Fails("kubectl dc undo web"), "--now")
	c.Run("kubectl dc undo web --now")
	harness.Equal(t, "paused", c.RolledOut("web", 3).Spec.Paused, false)
	c.AwaitSizes(harness.Sizes{"web-1": 0, "web-2": 0, "web-3": 3})
	harness.Contains(t, c.Run("kubectl dc history web"), "undo --now to revision 1")

	c.Edit("web", fixture.Version(4))
	c.Says("web", appsv1.DeploymentStalled, "hook")
}

func TestRunCheckWithItsOwnImageGetsNoneOfTheApplicationsVariables(t *testing.T) {
	c := cluster.Parallel(t)
	c.Deploy(fixture.Config("web", fixture.Version(1), fixture.Release(`checks:
  - {name: apart, run: {image: example.com/curl, env: [{name: OWN, value: x}]}}
  - {name: beside, run: {image: example.com/curl, containerName: app}}`)))
	c.Edit("web", fixture.Version(2))
	c.RolledOut("web", 2)
	for name, want := range map[string]string{"apart": "OWN", "beside": "VERSION"} {
		got := c.Run("kubectl get pod -o jsonpath={.spec.containers[*].image},{.spec.containers[*].env[*].name} web-2-check-1-" + name)
		harness.Equal(t, name, got, "example.com/curl,"+want+" OPENSHIFT_DEPLOYMENT_NAME OPENSHIFT_DEPLOYMENT_NAMESPACE")
	}
}
