package integration

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
	"github.com/dc-apiserver/dc-apiserver/test/harness"
	"github.com/dc-apiserver/dc-apiserver/test/simnode"
)

const (
	serviceManifest = "---\n{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80}]}}"
	blueGreen       = "{service: web, drain: 1s, steps: [{pods: 100%, traffic: 0%, approve: true}, {traffic: 100%, approve: true}]}"
)

func serviceOf(c *harness.Case) *corev1.Service {
	service, err := c.Kube.CoreV1().Services(c.Namespace).Get(c.Context(), "web", metav1.GetOptions{})
	c.Must(err)
	service.ResourceVersion = ""
	return service
}

// awaitSelected waits until the Ready pods that the Service selects are those of one revision.
func awaitSelected(c *harness.Case, revisionName string) {
	c.Helper()
	c.Until("the Service leads to "+revisionName, func() bool {
		return slices.Equal(readyRevisions(c, serviceOf(c).Spec.Selector), []string{revisionName})
	})
}

func readyRevisions(c *harness.Case, selector labels.Set) []string {
	pods, err := c.Pods.List(c.Context(), metav1.ListOptions{LabelSelector: selector.String()})
	c.Must(err)
	names := sets.New[string]()
	for _, pod := range pods.Items {
		if revision.PodReady(&pod) {
			names.Insert(pod.Labels[revision.PodRevisionLabel])
		}
	}
	return sets.List(names)
}

// startPreview takes web-2 to the first step of blueGreen.
func startPreview(c *harness.Case, service string, edits ...fixture.Edit) {
	c.Feed("kubectl apply --server-side -f -", service)
	c.Deploy(fixture.Config("web", append([]fixture.Edit{fixture.Replicas(2), fixture.Release(blueGreen)}, edits...)...))
	c.Edit("web", fixture.Version(2))
	c.AwaitsApproval("web", 2)
}

// switchOver takes it to the second.
func switchOver(c *harness.Case) {
	c.Must(approve(c, appsv1.DeploymentApproval{Revision: 2}))
	c.Says("web", appsv1.DeploymentProgressing, "it is at step 2")
}

func TestServiceIsHandedBackAsItWas(t *testing.T) {
	for name, end := range map[string]func(*harness.Case){
		"success":  func(c *harness.Case) { c.Run("kubectl dc approve web --all-steps") },
		"cancel":   func(c *harness.Case) { c.Run("kubectl dc cancel web") },
		"undo":     func(c *harness.Case) { c.Run("kubectl dc undo web --now") },
		"no plan":  func(c *harness.Case) { c.Edit("web", fixture.Version(3), fixture.Release("{}")) },
		"deletion": func(c *harness.Case) { c.Run("kubectl delete dc web") },
	} {
		t.Run(name, func(t *testing.T) {
			c := cluster.Parallel(t)
			c.Feed("kubectl apply --server-side -f -", serviceManifest)
			original := serviceOf(c)
			c.Deploy(fixture.Config("web", fixture.Replicas(2), fixture.Release(blueGreen)))
			c.Edit("web", fixture.Version(2))
			c.AwaitsApproval("web", 2)
			awaitSelected(c, "web-1")
			c.Must(approve(c, appsv1.DeploymentApproval{Revision: 2}))
			awaitSelected(c, "web-2")
			harness.Equal(t, "sizes", c.Sizes(), harness.Sizes{"web-1": 2, "web-2": 2})
			end(c)
			c.Until("only the user's Service is left", func() bool {
				return c.Run("kubectl get services -o name") == "service/web\n" && len(serviceOf(c).Labels) == 0
			})
			harness.Equal(t, "the Service", serviceOf(c), original)
		})
	}
}

func TestPreviewIsNotReadyAndLeavesTheServiceAlone(t *testing.T) {
	c := cluster.Parallel(t)
	startPreview(c, serviceManifest)
	harness.Equal(t, "the Service's labels and annotations", len(serviceOf(c).Labels)+len(serviceOf(c).Annotations), 0)
	harness.Contains(t, c.Fails("kubectl dc status web --timeout=1s"), "2 of 2 new pods, kept out of Services", "0% of the traffic")
	const scale = "kubectl get dc web --subresource=scale -o jsonpath={.status.replicas},{.status.selector}"
	harness.Contains(t, c.Run(scale), "2,", "deployment=web-1")

	c.Run("kubectl delete pod -l deployment")
	awaitSelected(c, "web-1")
	c.Until("the preview's new pods are behind its own Service", func() bool { return len(c.PodUIDs(revision.EndpointLabel+"=web-2")) == 2 })
	harness.Equal(t, "Ready revisions", readyRevisions(c, nil), []string{"web-1"})

	switchOver(c)
	harness.Contains(t, c.Run(scale), "2,", "deployment=web-2")
	c.Must(approve(c, appsv1.DeploymentApproval{Revision: 2}))
	c.RolledOut("web", 2)
	c.Until("no pod has the label", func() bool { return len(c.PodUIDs(revision.EndpointLabel)) == 0 })
	harness.Equal(t, "the template's gates", c.Revision("web-2").Spec.Template.Spec.ReadinessGates, nil)
}

func TestApplyingTheServiceMidwayDoesNoHarm(t *testing.T) {
	c := cluster.Parallel(t)
	startPreview(c, serviceManifest)
	switchOver(c)
	pinned := serviceOf(c)
	c.Feed("kubectl diff --server-side -f -", serviceManifest)
	c.Feed("kubectl apply --server-side -f -", serviceManifest)
	harness.Equal(t, "the Service after the same version is applied", serviceOf(c), pinned)

	c.Feed("kubectl apply --server-side -f -", strings.NewReplacer("app: web", "deploymentconfig: web", "port: 80", "port: 81").Replace(serviceManifest))
	c.Run("kubectl wait service/web-2 --for=jsonpath={.spec.ports[0].port}=81")
	harness.Contains(t, c.AwaitEvent("TrafficOverwritten"), "Service web")
	awaitSelected(c, "web-2")
	c.Run("kubectl annotate service web dc-apiserver.io/steering-")

	c.Run("kubectl dc approve web --all-steps")
	c.RolledOut("web", 2)
	harness.Equal(t, "selector", serviceOf(c).Spec.Selector, map[string]string{"deploymentconfig": "web"})
}

func TestServiceWithAnotherWorkloadIsNeverNarrowed(t *testing.T) {
	c := cluster.Parallel(t)
	c.Deploy(fixture.Config("other", func(c *config) { c.Spec.Template.Labels["tier"] = "front" }))
	startPreview(c, strings.Replace(serviceManifest, "app: web", "tier: front", 1), func(c *config) { c.Spec.Template.Labels["tier"] = "front" })
	harness.Equal(t, "behind the Service", readyRevisions(c, serviceOf(c).Spec.Selector), []string{"other-1", "web-1"})
	switchOver(c)
	c.Says("web", appsv1.DeploymentTrafficNotSteered, "the old pods stay behind the Service web until they are removed, because it also leads to another workload")
	harness.Equal(t, "behind the Service", readyRevisions(c, serviceOf(c).Spec.Selector), []string{"other-1", "web-1", "web-2"})
}

func TestServicesThatPublishUnreadyPods(t *testing.T) {
	c := cluster.Parallel(t)
	const headless = "---\n{apiVersion: v1, kind: Service, metadata: {name: %s}, spec: {selector: {app: web}, clusterIP: None, publishNotReadyAddresses: true}}\n"
	c.Run("kubectl run other --image=other --labels=app=web")
	startPreview(c, fmt.Sprintf(headless+headless, "web", "peers"))
	c.Says("web", appsv1.DeploymentTrafficNotSteered, "the Service web leads only to web-1 and not to its other workload")
	harness.Equal(t, "selector", serviceOf(c).Spec.Selector, map[string]string{"app": "web", "deployment": "web-1"})
	harness.Equal(t, "host", c.Revision("web-2").Traffic().Host, "web-2."+c.Namespace+".svc")
	c.Says("web", appsv1.DeploymentTrafficNotSteered, "the Service peers also leads to web-2")
}

func TestUndoGoesOnWhenTheServiceCannotBeHandedBack(t *testing.T) {
	c := cluster.Parallel(t)
	startPreview(c, serviceManifest)
	switchOver(c)
	thaw := c.Deny("", "services", "web", admissionv1.Update)
	c.Run("kubectl dc undo web --now")
	c.RolledOut("web", 3)
	c.Says("web", appsv1.DeploymentTrafficNotSteered, "the Service web has yet to be handed back")
	awaitSelected(c, "web-3")

	thaw()
	c.Await("web", "the condition is gone", func(c *config) bool { return c.Status.Condition(appsv1.DeploymentTrafficNotSteered).Status == "" })
	harness.Equal(t, "selector", serviceOf(c).Spec.Selector, map[string]string{"app": "web"})
}

func TestPodsOfAnEarlierStepAreReplacedByGatedOnes(t *testing.T) {
	c := cluster.Parallel(t)
	startPreview(c, serviceManifest, fixture.Release("{service: web, steps: [{pods: 1, approve: true}, {pods: 100%, traffic: 0%, approve: true}]}"))
	harness.Equal(t, "Ready revisions", readyRevisions(c, nil), []string{"web-1", "web-2"})
	switchOver(c)
	harness.Equal(t, "Ready revisions", readyRevisions(c, nil), []string{"web-1"})
}

func TestPreviewOnALostNodeLeavesItsService(t *testing.T) {
	c := cluster.Parallel(t)
	c.Feed("kubectl apply -f -", serviceManifest)
	c.Deploy(fixture.Config("web", fixture.Release(blueGreen)))
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: c.Namespace}, Spec: corev1.NodeSpec{Unschedulable: true}}
	c.OK(c.Kube.CoreV1().Nodes().Create(c.Context(), node, metav1.CreateOptions{}))
	defer c.Run("kubectl delete node " + node.Name)
	c.Edit("web", func(c *config) { c.Spec.Template.Spec.NodeName = node.Name })
	c.Until("the preview's pod runs", func() bool {
		pods, err := c.Pods.List(c.Context(), metav1.ListOptions{LabelSelector: "deployment=web-2"})
		return err == nil && len(pods.Items) == 1 && errorOf(c.Pods.UpdateStatus(c.Context(), simnode.Running(&pods.Items[0], true), metav1.UpdateOptions{})) == nil
	})
	c.AwaitsApproval("web", 2)
	harness.Equal(t, "labelled pods", len(c.PodUIDs(revision.EndpointLabel)), 1)

	c.Run("kubectl patch node " + node.Name + ` --subresource=status -p {"status":{"conditions":[{"type":"Ready","status":"Unknown"}]}}`)
	c.Until("the pod has lost its label", func() bool { return len(c.PodUIDs(revision.EndpointLabel)) == 0 })
}

func TestStatusNamesAServiceThatReachesNoPod(t *testing.T) {
	c := cluster.Parallel(t)
	c.Deploy(fixture.Config("web"))
	c.Feed("kubectl apply -f -", strings.Replace(serviceManifest, "app: web", "version: v2", 1))
	c.Feed("kubectl apply -f -", strings.Replace(serviceManifest, "name: web", "name: metrics", 1))
	c.Edit("web", fixture.Image(fixture.ImageBroken), func(c *config) { c.Spec.Template.Labels["version"] = "v2" })
	c.Phase("web-2", revision.Running)
	c.Run("kubectl dc cancel web")
	c.Says("web", appsv1.DeploymentServiceUnreachable, "the Service web reaches no pod")
	harness.Contains(t, c.Run("kubectl dc list"), "Down")

	c.Feed("kubectl apply -f -", serviceManifest)
	c.Await("web", "the condition is gone", func(c *config) bool { return c.Status.Condition(appsv1.DeploymentServiceUnreachable).Status == "" })
}

func TestPreviewServiceOfARejectedReleaseIsNoOutage(t *testing.T) {
	c := cluster.Parallel(t)
	c.Feed("kubectl apply -f -", serviceManifest)
	c.Feed("kubectl apply -f -", strings.NewReplacer("name: web", "name: preview", "app: web", "version: v2").Replace(serviceManifest))
	c.Deploy(fixture.Config("web", fixture.Release(blueGreen)))
	c.Edit("web", func(c *config) { c.Spec.Template.Labels["version"] = "v2" })
	c.AwaitsApproval("web", 2)
	c.Run("kubectl dc reject web --reason=no")
	c.Says("web", appsv1.DeploymentStalled, "rejected")
	c.Holds("the config is not down", 2*time.Second, func() bool { return !strings.Contains(c.Run("kubectl dc list"), "Down") })
}

func TestStatusNamesASecretThatIsRotatedDuringAStep(t *testing.T) {
	c := cluster.Parallel(t)
	c.Run("kubectl create secret generic keys --from-literal=KEY=old")
	startPreview(c, serviceManifest, fixture.Annotated(extension.ReloadAnnotation, "true"), fixture.Container(func(c *corev1.Container) {
		c.EnvFrom = []corev1.EnvFromSource{{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "keys"}}}}
	}))
	c.Run(`kubectl patch secret keys -p {"stringData":{"KEY":"new"}}`)
	c.AwaitsApproval("web", 3)
	c.Says("web", appsv1.DeploymentConfigurationOutdated, "web-1 still serves with outdated data of the Secret keys")

	c.Run("kubectl dc approve web --all-steps")
	harness.Equal(t, "the condition", c.RolledOut("web", 3).Status.Condition(appsv1.DeploymentConfigurationOutdated).Status, "")
}

func TestSelectorThatChangesWithTheReleaseKeepsTheOldPodsServing(t *testing.T) {
	c := cluster.Parallel(t)
	c.Deploy(fixture.Config("web", fixture.Release(blueGreen)))
	c.Feed("kubectl apply -f -", strings.Replace(serviceManifest, "app: web", "version: v2", 1))
	c.Edit("web", func(c *config) { c.Spec.Template.Labels["version"] = "v2" })
	c.AwaitsApproval("web", 2)
	harness.Equal(t, "selector", serviceOf(c).Spec.Selector, map[string]string{"deploymentconfig": "web", "deployment": "web-1"})
}

func TestOnlyWhoMayEditAServiceSteersIt(t *testing.T) {
	c := cluster.Parallel(t)
	c.Grant("limited", "dc-apiserver-edit", "create deploymentconfigs")
	c.Grant("limited", "dc-apiserver-view", "get deploymentconfigs")
	manifest := c.Manifest(fixture.Config("web", fixture.Release(blueGreen)))
	output, _ := c.Try("kubectl create --as=limited -f -", manifest)
	harness.Contains(t, output, "Forbidden", `services "web"`)

	c.Feed("kubectl create -f -", manifest)
	c.Run("kubectl label dc web tier=front --as=limited")
	harness.Contains(t, c.Fails(`kubectl annotate dc web --overwrite --as=limited dc-apiserver.io/release={"service":"other"}`), "Forbidden")
	harness.Refused(t, errorOf(c.Configs.Create(c.Context(), fixture.Config("second", fixture.Release(blueGreen)), metav1.CreateOptions{})), 422, "the config web already steers the Service web")
}
