package faults

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	certutil "k8s.io/client-go/util/cert"

	"github.com/dc-apiserver/dc-apiserver/test/harness"
	"github.com/dc-apiserver/dc-apiserver/test/localcluster"
)

const routeObjects = "ingresses,secrets -l dc-apiserver.io/route -o name"

func (r rig) awaitMade(want ...string) {
	r.Helper()
	r.Until(fmt.Sprint("the Routes have ", want), func() bool { return slices.Equal(strings.Fields(r.Run("kubectl get "+routeObjects)), want) })
}

// exposeWeb makes the Service web, and a Route to it under a host that only this case uses.
func (r rig) exposeWeb(host string) {
	r.Run("kubectl create service clusterip web --tcp=80:8080")
	r.Run("oc expose service/web --hostname=" + host)
}

const webIngress = "ingress.networking.k8s.io/web"

func TestRoutesAndProjects(t *testing.T) {
	t.Parallel()
	r := start(t)
	r.Must(r.cluster.ServeOptional(t.Context(), r.server, localcluster.AllAPIs))
	r.inTurn(append([]fault{
		{"a host is generated once there is a domain", generatedHost},
		{"an Ingress follows its Route", ingressFollowsRoute},
		{"what cannot be protected is not served", unprotectedRoutes},
		{"a host stays with its namespace", hostClaims},
		{"hosts and certificates need rights", customHosts},
		{"only a deletion takes a site down", onlyDeletionRemoves},
	}, append(projectCases, fault{"a change to a Gateway", changeToGateway}, fault{"a cluster with Routes of its own", clusterServesRoutes})...))
}

func generatedHost(r rig) {
	r.Run("kubectl create service clusterip web --tcp=80:8080")
	harness.Contains(r, r.Run("oc expose service/web"), "will not be served", "routes.domain")
	r.Admitted("web", "False NoHost")
	r.awaitMade()
	r.crash(func() {
		r.server.Args = append(r.server.Args, "--route-domain=apps.example.com", "--route-ingress-class=edge")
	})
	r.awaitMade(webIngress)
	host := "web-" + r.Namespace + ".apps.example.com"
	r.Admitted("web", "Unknown Pending")
	r.Feed("kubectl replace -f -", "---\n{apiVersion: route.openshift.io/v1, kind: Route, metadata: {name: web}, spec: {to: {name: web}}}")
	harness.Contains(r, r.Run("oc get routes -o yaml --field-selector=spec.host="+host), `openshift.io/host.generated: "true"`, "host: "+host, "weight: 100")
	harness.Equal(r, "Routes of another host", r.Run("oc get routes -o name --field-selector=spec.host=other"), "")
	harness.Contains(r, r.Run("oc get all"), "HOST/PORT", "route.route.openshift.io/web", host)
	harness.Contains(r, r.Run("kubectl explain route.spec.port"), "targetPort")
	r.ApplyRoute("all", "host: any.apps.example.com, wildcardPolicy: Subdomain, to: {name: web}")
	r.Admitted("all", "False WildcardNotAllowed")

	const template = "---\n{apiVersion: template.openshift.io/v1, kind: Template, metadata: {name: t}, objects: [{apiVersion: v1, kind: Route, metadata: {name: web}, spec: {to: {name: web}}}]}"
	harness.Contains(r, r.Feed("oc process -f - -o name", template), "route.route.openshift.io/web")
}

func ingressFollowsRoute(r rig) {
	certificate, key, err := certutil.GenerateSelfSignedCertKey("shop.example.com", nil, nil)
	r.Must(err)
	warnings := r.ApplyRoute("web", fmt.Sprintf("host: shop.example.com, to: {name: web}, port: {targetPort: 9090}, tls: {insecureEdgeTerminationPolicy: Allow, certificate: %q, key: %q}", certificate, key), "balance: source")
	harness.Contains(r, warnings, "balance: only OpenShift's router reads it")
	harness.Contains(r, r.Admitted("web", "False BackendNotFound"), "the Service web does not exist")
	r.Run("kubectl create service clusterip web --tcp=80:8080")
	r.Until("the port is named", func() bool { return strings.Contains(r.Admitted("web", "False BackendNotFound"), "9090") })
	r.Run(`kubectl patch route web -p {"spec":{"port":{"targetPort":8080}}}`)
	r.awaitMade(webIngress, "secret/web-route-tls")
	const summary, want = "kubectl get ingress web -o jsonpath={..ingressClassName}:{..host}:{..number}:{..secretName}", "edge:shop.example.com:80:web-route-tls"
	harness.Equal(r, "the Ingress", r.Run(summary), want)
	r.Admitted("web", "Unknown Pending")
	r.Run(`kubectl patch ingress web --subresource=status -p {"status":{"loadBalancer":{"ingress":[{"hostname":"lb.example.com"}]}}}`)
	r.Admitted("web", "True")
	harness.Contains(r, r.Run("oc describe route web"), "shop.example.com", "exposed on router edge (host lb.example.com)")

	renewed, _, err := certutil.GenerateSelfSignedCertKey("shop.example.com", nil, nil)
	r.Must(err)
	refusal, err := r.Try("kubectl patch route web --patch-file=/dev/stdin", fmt.Sprintf(`{"spec":{"tls":{"certificate":%q}}}`, renewed))
	if err == nil || !strings.Contains(refusal, "must be a matching pair") {
		r.Errorf("a certificate without its key: %s", refusal)
	}

	r.Run(`kubectl patch ingress web -p {"spec":{"ingressClassName":"other"}}`)
	r.Until("the edit is undone", func() bool { return r.Run(summary) == want })
	const versions = "kubectl get routes,ingresses,secrets -o jsonpath={.items[*].metadata.resourceVersion}"
	before := r.Run(versions)
	r.Holds("nothing is written at rest", 2*time.Second, func() bool { return r.Run(versions) == before })

	r.Run("kubectl create service clusterip next --tcp=81:8080")
	r.Run("oc set route-backends web web=1 next=3")
	harness.Contains(r, r.Admitted("web", "False UnsupportedSplit"), "all requests go to next")
	harness.Contains(r, r.Run("oc get route web"), "web(25%),next(75%)")
	r.Run(`kubectl patch route web -p {"spec":{"tls":null}}`)
	r.awaitMade(webIngress)

	r.Run("kubectl create ingress taken --rule=mine.example.com/=web:80")
	r.ApplyRoute("taken", "host: taken.example.com, to: {name: web}")
	r.Admitted("taken", "False NameInUse")
	r.Run("oc delete routes --all")
	harness.Equal(r, "what is left", r.Run("kubectl get ingresses -o jsonpath={..host}"), "mine.example.com")
}

func unprotectedRoutes(r rig) {
	r.exposeWeb("private.example.com")
	r.awaitMade(webIngress)
	r.Run("oc create route edge secure --service=web")
	r.Admitted("secure", "False UnsupportedProtection")
	r.Run("oc create route passthrough direct --service=web")
	r.Admitted("direct", "False UnsupportedTLS")
	r.ApplyRoute("admin", "host: private.example.com, path: /admin, to: {name: web}", "ip_whitelist: 192.0.2.1")
	harness.Contains(r, r.Admitted("admin", "False UnsupportedAllowList"), "ip_whitelist")
	harness.Contains(r, r.Admitted("web", "False UnsupportedAllowList"), "the Route admin")
	r.awaitMade()
	r.Run("oc delete route admin")
	r.awaitMade(webIngress)
}

func hostClaims(r rig) {
	other := rig{r.Cluster.Case(r.T), r.cluster, r.server}
	other.exposeWeb("older.claims.example.com")
	r.exposeWeb("www.claims.example.com")
	r.awaitMade(webIngress)
	r.ApplyRoute("twin", "host: www.claims.example.com, to: {name: web}")
	harness.Contains(r, r.Admitted("twin", "False HostAlreadyClaimed"), "the Route web")
	r.Run("oc delete route twin")
	for _, spec := range []string{`"host":"www.claims.example.com","path":"/login"`, `"host":"any.claims.example.com","wildcardPolicy":"Subdomain"`} {
		other.Run(`kubectl patch route web -p {"spec":{` + spec + `}}`)
		other.Admitted("web", "False HostAlreadyClaimed")
		other.awaitMade()
	}
	r.ApplyRoute("api", "host: www.claims.example.com, path: /api, to: {name: web}")
	r.Admitted("api", "Unknown Pending")
	r.Run("oc delete route api")
	r.awaitMade(webIngress)
	r.Run("oc delete route web")
	other.awaitMade(webIngress)
}

func customHosts(r rig) {
	r.Run("kubectl create role routes --verb=create,get,patch --resource=routes.route.openshift.io")
	r.Run("kubectl create rolebinding routes --role=routes --user=limited")
	r.Grant("limited", "view", "create routes")
	r.Grant("developer", "edit", "create routes --subresource=custom-host")
	r.Run("kubectl create service clusterip web --tcp=80:8080")
	r.Run("oc expose service/web --as=limited")
	r.Run("oc label route/web team=a --as=limited")
	for _, spec := range []string{`"host":"bank.example.com"`, `"subdomain":"bank"`, `"tls":{"externalCertificate":{"name":"bank"}}`} {
		harness.Contains(r, r.Fails(`kubectl patch route web --as=limited -p {"spec":{`+spec+`}}`), "routes/custom-host")
		r.Run(`kubectl patch route web --as=developer --dry-run=server -p {"spec":{` + spec + `}}`)
	}
	harness.Contains(r, r.Fails(`kubectl patch route web -p {"spec":{"path":"api","to":{"weight":300}}}`), "spec.path", "spec.to.weight")
}

func onlyDeletionRemoves(r rig) {
	r.exposeWeb("lasting.example.com")
	r.awaitMade(webIngress)
	const identity = "kubectl get ingress web -o jsonpath={.metadata.uid}{.metadata.ownerReferences}"
	before := r.Run(identity)
	r.Run("oc delete route web --dry-run=server")
	r.whileOff(func() {})
	r.crash(func() {
		r.Run("kubectl delete records.storage.dc-apiserver.io routes.web --as=system:serviceaccount:dc-system:dc-apiserver")
	})
	r.Fails("oc get route web")
	other := rig{r.Cluster.Case(r.T), r.cluster, r.server}
	other.exposeWeb("lasting.example.com")
	other.Admitted("web", "False HostAlreadyClaimed")
	r.Run("oc expose service/web --hostname=lasting.example.com")
	r.Admitted("web", "Unknown Pending")
	r.Run("oc delete route web --cascade=orphan --wait=false")
	r.Holds("it is the same Ingress", 2*time.Second, func() bool { return r.Run(identity) == before })

	// The garbage collector finishes a deletion that the host refuses at first.
	r.Run("oc expose service/web --name=second --hostname=second.example.com")
	r.Admitted("second", "Unknown Pending")
	allow := r.Deny("networking.k8s.io", "ingresses", "second", admissionv1.Delete)
	r.Run("oc delete route second")
	r.Run("kubectl get ingress second")
	allow()
	r.awaitMade(webIngress)
}

func changeToGateway(r rig) {
	r.exposeWeb("moving.example.com")
	r.awaitMade(webIngress)
	r.crash(func() { r.server.Args = append(r.server.Args, "--route-gateway="+r.Namespace+"/edge") })
	r.Admitted("web", "False GatewayNotFound")
	r.InstallGatewayAPI("gatewayclasses", "gateways", "httproutes")
	r.Feed("kubectl create -f -", "---\n{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: edge}, spec: {gatewayClassName: none, listeners: [{name: http, protocol: HTTP, port: 80}]}}")
	r.Admitted("web", "Unknown Pending")
	report := func(status string) {
		r.Run(`kubectl patch httproute web --subresource=status --type=merge -p {"status":{"parents":[{"controllerName":"example.com/test","parentRef":{"name":"edge"},"conditions":[` +
			`{"type":"Accepted","status":"` + status + `","reason":"Test","message":"said","lastTransitionTime":"2030-01-01T00:00:00Z"}]}]}}`)
	}
	report("False")
	harness.Contains(r, r.Admitted("web", "False NotAccepted"), "the gateway edge says Accepted=False")
	r.awaitMade(webIngress)
	report("True")
	r.Admitted("web", "True")
	r.awaitMade()
	r.Run("oc create route edge secure --service=web")
	harness.Contains(r, r.Admitted("secure", "False UnsupportedProtection"), "no HTTPS listener")

	// An HTTPRoute that cannot be brought up to date serves on, until its Route asks for a protection.
	allow := r.Deny("gateway.networking.k8s.io", "httproutes", "web", admissionv1.Update)
	r.Run(`kubectl patch route web -p {"spec":{"path":"/shop"}}`)
	r.Admitted("web", "False Refused")
	r.Run("kubectl get httproute web")
	before := r.Run("kubectl get httproute web -o jsonpath={.metadata.uid}")
	r.Run(`kubectl patch route web -p {"spec":{"httpHeaders":{"actions":{"request":[{"name":"X-Admin","action":{"type":"Delete"}}]}}}}`)
	r.Until("the unprotected one is gone", func() bool {
		return r.Run("kubectl get httproute web --ignore-not-found -o jsonpath={.metadata.uid}") != before
	})
	allow()
	r.Admitted("web", "Unknown Pending")

	// What a lost Route has left behind must not get the requests for a path with an allow-list.
	r.Run("oc expose service/web --name=root --hostname=lost.example.com")
	r.Admitted("root", "Unknown Pending")
	r.Run("oc delete route root --cascade=orphan")
	r.ApplyRoute("admin", "host: lost.example.com, path: /admin, to: {name: web}", "ip_whitelist: 192.0.2.1")
	r.Admitted("admin", "False UnsupportedAllowList")
	harness.Equal(r, "the path and the backends", r.Run("kubectl get httproute admin -o jsonpath={..path.value}{..backendRefs}"), "/admin")

	r.Run("kubectl delete gateway edge")
	r.Admitted("web", "False GatewayNotFound")
	r.Run("kubectl get httproute web")
}

func clusterServesRoutes(r rig) {
	r.server.Kill()
	refusal := func() string {
		ctx, cancel := context.WithTimeout(r.Context(), time.Minute)
		defer cancel()
		output, _ := exec.CommandContext(ctx, r.server.Path, r.server.Args...).CombinedOutput()
		return string(output)
	}
	r.Run(`kubectl patch apiservice v1.route.openshift.io --type=merge -p {"spec":{"service":{"name":"api"}}}`)
	harness.Contains(r, refusal(), "already serves Routes through the APIService", "apis.routes")
	r.Feed("kubectl create --validate=false -f -", `---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: routes.route.openshift.io}, spec: {group: route.openshift.io, scope: Namespaced,
  names: {kind: Route, plural: routes}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`)
	harness.Contains(r, refusal(), "already serves Routes through the CustomResourceDefinition")
}
