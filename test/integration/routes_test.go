package integration

import (
	"fmt"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/traffic"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
	"github.com/dc-apiserver/dc-apiserver/test/harness"
)

const (
	weighted      = "{service: web, route: web, drain: 1s, steps: [{pods: 1, traffic: 10%, approve: true}]}"
	routeManifest = "---\n{apiVersion: gateway.networking.k8s.io/v1, kind: %s, metadata: {name: %s}, spec: {parentRefs: [{name: edge}], rules: [%s]}}\n"
	ruleToWeb     = "{backendRefs: [{name: web, port: 80}]},"
	weights       = `"name":"web-2","port":80,"weight":10`
)

// acceptRoute plays the gateway, and confirms every version of a route. test/e2e has a real one.
func acceptRoute(c *harness.Case, route string) {
	c.Run("kubectl patch " + route + ` --subresource=status --type=merge -p {"status":{"parents":[{"parentRef":{"name":"edge"},"controllerName":"example.com/test",` +
		`"conditions":[{"type":"Accepted","status":"True","reason":"Accepted","message":"","lastTransitionTime":"2030-01-01T00:00:00Z"}]}]}}`)
}

func addRoute(c *harness.Case, kind, name, rules string) {
	c.Feed("kubectl apply --server-side -f -", fmt.Sprintf(routeManifest, kind, name, rules))
	acceptRoute(c, kind+"/"+name)
}

func rulesOf(c *harness.Case, route string) string {
	return c.Run("kubectl get -o jsonpath={.spec.rules} " + route)
}

// This is the only test here that installs Gateway API, so the others that need it are its subtests.
func TestGatewayAPIIsPickedUpWhenItIsInstalled(t *testing.T) {
	c := cluster.Parallel(t)
	c.Feed("kubectl apply -f -", strings.Replace(serviceManifest, "app: web", "app: other", 1))
	c.Deploy(fixture.Config("web", fixture.Release(weighted)))
	harness.Contains(t, c.Fails("kubectl dc check web"), "does not select the pods of web", "does not serve Gateway API")
	c.Feed("kubectl apply -f -", serviceManifest)
	c.Edit("web", fixture.Version(2))
	c.Says("web", appsv1.DeploymentProgressing, "this cluster does not serve Gateway API")

	c.InstallGatewayAPI("httproutes", "grpcroutes")
	c.Says("web", appsv1.DeploymentProgressing, "the HTTPRoute or GRPCRoute web does not exist")
	c.Feed("kubectl apply -f -", fmt.Sprintf(routeManifest, "HTTPRoute", "web", "{backendRefs: [{name: other, port: 80}]}"))
	harness.Contains(t, c.Fails("kubectl dc check web"), "the HTTPRoute web does not name the Service web")
	c.Feed("kubectl apply -f -", fmt.Sprintf(routeManifest, "HTTPRoute", "web", ruleToWeb))
	original := rulesOf(c, "httproute/web")
	c.Says("web", appsv1.DeploymentProgressing, "no gateway has accepted the HTTPRoute web")
	findings, _ := c.Try("kubectl dc check web", "")
	harness.Contains(t, findings, "the rollout will wait: no gateway has accepted")
	acceptRoute(c, "httproute/web")
	c.AwaitsApproval("web", 2)
	harness.Contains(t, rulesOf(c, "httproute/web"), `"name":"web","port":80,"weight":90`, weights)
	c.Run("kubectl delete dc web")
	c.Until("the route is handed back", func() bool { return rulesOf(c, "httproute/web") == original })

	for name, test := range map[string]func(*harness.Case){
		"every route gets the share": everyRouteGetsTheShare, "only the author's routes": onlyTheAuthorsRoutesAreSteered,
		"a policy's steps": policySteersTheRouteThatAPlanNames, "another config's route": routeGivesWayToTheConfigThatNamesIt,
		"too many rules": routeWithTooManyRulesStartsNothing, "refused hand-back": undoGoesOnWhenTheRouteCannotBeHandedBack,
	} {
		t.Run(name, func(t *testing.T) {
			c := cluster.Parallel(t)
			c.Feed("kubectl apply -f -", serviceManifest)
			addRoute(c, "HTTPRoute", "web", ruleToWeb)
			test(c)
		})
	}
}

func everyRouteGetsTheShare(c *harness.Case) {
	addRoute(c, "GRPCRoute", "calls", ruleToWeb)
	addRoute(c, "HTTPRoute", "unrelated", "{backendRefs: [{name: other, port: 80}]}")
	const all = "kubectl get httproute/web httproute/unrelated grpcroute/calls -o jsonpath={.items[*].spec}{.items[*].metadata.labels}{.items[*].metadata.annotations}"
	before := c.Run(all)
	startPreview(c, serviceManifest, fixture.Release(weighted))
	harness.Contains(c, rulesOf(c, "grpcroute/calls"), weights)
	harness.Equal(c, "steered HTTPRoutes", c.Run("kubectl get httproutes -o name -l "+traffic.ConfigLabel), "httproute.gateway.networking.k8s.io/web\n")
	c.Feed("kubectl diff --server-side -f -", fmt.Sprintf(routeManifest+routeManifest, "HTTPRoute", "web", ruleToWeb, "GRPCRoute", "calls", ruleToWeb))

	addRoute(c, "HTTPRoute", "late", ruleToWeb)
	c.Until("a route that comes later gets the share", func() bool { return strings.Contains(rulesOf(c, "httproute/late"), weights) })
	c.Run("kubectl dc approve web")
	c.RolledOut("web", 2)
	harness.Equal(c, "the routes", c.Run(all), before)
}

func onlyTheAuthorsRoutesAreSteered(c *harness.Case) {
	addRoute(c, "HTTPRoute", "partners", ruleToWeb)
	c.Run("kubectl create role web --verb=update --resource=services,httproutes --resource-name=web")
	c.Run("kubectl create rolebinding web --role=web --user=limited")
	c.Grant("limited", "dc-apiserver-edit", "create deploymentconfigs")
	claimed := fixture.Annotated(extension.RouteAccessAnnotation, `{"HTTPRoute":["*"]}`)
	c.Feed("kubectl create --as=limited -f -", c.Manifest(fixture.Config("web", fixture.Release(weighted), claimed)))
	c.RolledOut("web", 1)
	original := rulesOf(c, "httproute/partners")

	c.Edit("web", fixture.Version(2), claimed)
	c.AwaitsApproval("web", 2)
	c.Says("web", appsv1.DeploymentTrafficNotSteered, "the HTTPRoute partners is not steered, because the plan's author may not update it")
	harness.Equal(c, "rules", rulesOf(c, "httproute/partners"), original)
}

func policySteersTheRouteThatAPlanNames(c *harness.Case) {
	manifest := c.Manifest(fixture.Config("web", fixture.Release("{service: web, route: web}")))
	harness.Contains(c, c.Feed("kubectl apply -f -", manifest), "neither the plan nor a ReleasePolicy has steps")
	c.RolledOut("web", 1)
	c.Edit("web", fixture.Version(2))
	c.RolledOut("web", 2)
	c.ApplyPolicy("steps: [{pods: 1, traffic: 10%, approve: true}]")
	c.Edit("web", fixture.Version(3))
	c.AwaitsApproval("web", 3)
	harness.Contains(c, rulesOf(c, "httproute/web"), `"name":"web-3","port":80,"weight":10`)
}

func routeGivesWayToTheConfigThatNamesIt(c *harness.Case) {
	ofAPI := strings.NewReplacer("web", "api").Replace
	addRoute(c, "HTTPRoute", "api", ruleToWeb+ofAPI(ruleToWeb))
	c.Feed("kubectl apply -f -", ofAPI(serviceManifest))
	c.Deploy(fixture.Config("api", fixture.Release(ofAPI(weighted))))
	startPreview(c, serviceManifest, fixture.Release(weighted))
	harness.Contains(c, rulesOf(c, "httproute/api"), weights)

	c.Edit("api", fixture.Version(2))
	c.AwaitsApproval("api", 2)
	c.Says("web", appsv1.DeploymentTrafficNotSteered, "the HTTPRoute api is not steered during the rollout of the config api")
}

func routeWithTooManyRulesStartsNothing(c *harness.Case) {
	const limit = "steering the HTTPRoute web takes 18 rules, and Gateway API allows 16"
	addRoute(c, "HTTPRoute", "web", strings.Repeat(ruleToWeb, 9))
	c.Deploy(fixture.Config("web", fixture.Release(strings.Replace(weighted, "drain: 1s", "header: X-Canary", 1))))
	addRoute(c, "HTTPRoute", "second", strings.Repeat(ruleToWeb, 9))
	harness.Contains(c, c.Fails("kubectl dc check web"), limit, "no share of a route: steering the HTTPRoute second takes 18 rules")
	c.Edit("web", fixture.Version(2), fixture.Hook("pre", appsv1.LifecycleHookFailurePolicyAbort, "true"))
	c.Says("web", appsv1.DeploymentProgressing, limit)
	harness.Equal(c, "pods, hooks included", len(c.PodUIDs("")), 1)

	addRoute(c, "HTTPRoute", "web", strings.Repeat(ruleToWeb, 8))
	c.AwaitsApproval("web", 2)
}

func undoGoesOnWhenTheRouteCannotBeHandedBack(c *harness.Case) {
	original := rulesOf(c, "httproute/web")
	startPreview(c, serviceManifest, fixture.Release(weighted))
	thaw := c.Deny(gatewayv1.GroupName, "httproutes", "web", admissionv1.Update)
	c.Run("kubectl dc undo web --now")
	c.RolledOut("web", 3)
	c.Says("web", appsv1.DeploymentTrafficNotSteered, "the HTTPRoute web has yet to be handed back")
	harness.Equal(c, "the selector of web-2", c.Run("kubectl get service web-2 -o jsonpath={.spec.selector}"), `{"deploymentconfig":"web"}`)

	thaw()
	c.Until("nothing is left", func() bool {
		return rulesOf(c, "httproute/web") == original && c.Run("kubectl get services -o name") == "service/web\n"
	})
}
