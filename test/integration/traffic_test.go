package integration

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
	"github.com/dc-apiserver/dc-apiserver/test/harness"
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

func awaitSelected(c *harness.Case, revisionName string) {
	c.Until("the Service selects "+revisionName, func() bool { return serviceOf(c).Spec.Selector[revision.PodRevisionLabel] == revisionName })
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

func TestApplyingTheServiceMidwayDoesNoHarm(t *testing.T) {
	c := cluster.Parallel(t)
	c.Feed("kubectl apply --server-side -f -", serviceManifest)
	c.Deploy(fixture.Config("web", fixture.Release(blueGreen)))
	c.Edit("web", fixture.Version(2))
	c.AwaitsApproval("web", 2)
	harness.Contains(t, c.Fails("kubectl dc status web --timeout=1s"), "0% of the traffic")
	c.Feed("kubectl apply --server-side -f -", strings.NewReplacer("app: web", "deploymentconfig: web", "port: 80", "port: 81").Replace(serviceManifest))
	c.Run("kubectl wait service/web-2 --for=jsonpath={.spec.ports[0].port}=81")
	harness.Contains(t, c.AwaitEvent("TrafficOverwritten"), "Service web")
	awaitSelected(c, "web-1")
	c.Run("kubectl annotate service web dc-apiserver.io/steering-")
	c.Run("kubectl dc approve web --all-steps")
	c.RolledOut("web", 2)
	harness.Equal(t, "selector", serviceOf(c).Spec.Selector, map[string]string{"deploymentconfig": "web"})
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

// This is the only test here that installs Gateway API. It plays the gateway itself; test/e2e has a real one.
func TestGatewayAPIIsPickedUpWhenItIsInstalled(t *testing.T) {
	c := cluster.Parallel(t)
	c.Feed("kubectl apply -f -", strings.Replace(serviceManifest, "app: web", "app: other", 1))
	c.Deploy(fixture.Config("web", fixture.Release("{service: web, route: web, steps: [{pods: 1, traffic: 10%, approve: true}]}")))
	harness.Contains(t, c.Fails("kubectl dc check web"), "does not select the pods of web", "does not serve Gateway API")
	c.Feed("kubectl apply -f -", serviceManifest)
	c.Edit("web", fixture.Version(2))
	c.Says("web", appsv1.DeploymentProgressing, "this cluster does not serve Gateway API")

	c.InstallGatewayAPI("httproutes")
	c.Says("web", appsv1.DeploymentProgressing, "the HTTPRoute web does not exist")
	const route = "---\n{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: web}, spec: {parentRefs: [{name: edge}], rules: [{backendRefs: [{name: %s, port: 80}]}]}}"
	c.Feed("kubectl apply -f -", fmt.Sprintf(route, "other"))
	harness.Contains(t, c.Fails("kubectl dc check web"), "the HTTPRoute web does not name the Service web")
	c.Feed("kubectl apply -f -", fmt.Sprintf(route, "web"))
	const rules = "kubectl get httproute web -o jsonpath={.spec.rules}"
	original := c.Run(rules)
	c.Says("web", appsv1.DeploymentProgressing, "no gateway has accepted the HTTPRoute web")

	c.Run(`kubectl patch httproute web --subresource=status --type=merge -p {"status":{"parents":[{"parentRef":{"name":"edge"},"controllerName":"example.com/test",` +
		`"conditions":[{"type":"Accepted","status":"True","reason":"Accepted","message":"","observedGeneration":1000,"lastTransitionTime":"2030-01-01T00:00:00Z"}]}]}}`)
	c.AwaitsApproval("web", 2)
	harness.Contains(t, c.Run(rules), `"name":"web","port":80,"weight":90`, `"name":"web-2","port":80,"weight":10`)
	c.Run("kubectl delete dc web")
	c.Until("the route is handed back", func() bool { return c.Run(rules) == original })
}
