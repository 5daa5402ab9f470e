package migrate

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	templatev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/template/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/route"
)

// routed is the Services blue and green, and a Route with these annotations and fields.
func routed(annotations, spec string) string {
	return "{kind: Service, metadata: {name: blue}, spec: {ports: [{name: http, port: 80}]}}\n---\n{kind: Service, metadata: {name: green}, spec: {ports: [{name: http, port: 81}]}}\n---\n" +
		"{kind: Route, metadata: {name: web, annotations: {" + strings.ReplaceAll(annotations, "@", route.RouterPrefix) + "}}, spec: {port: {targetPort: http}, " + spec + "}}"
}

func TestTrafficGoesWhereItWent(t *testing.T) {
	const plain, split = "host: a.example, to: {name: blue}", "host: a.example, to: {name: blue, weight: '%d'}, alternateBackends: [{name: green, weight: %d}]"
	domain := Options{Namespace: "shop", Routes: route.Settings{Domain: "apps.example", IngressClass: "edge"}}
	gateway := Options{Routes: route.Settings{Gateway: route.Gateway{NamespacedName: types.NamespacedName{Namespace: "infra", Name: "edge"}, Listeners: route.UsualListeners("", "")}}}
	importCases{
		"all to the alternate":    {routed("", fmt.Sprintf(split, 0, 100)), Options{}, []string{`"service":{"name":"green","port":{"number":81}}`}, "!to supply"},
		"a split":                 {routed("", fmt.Sprintf(split, 20, 80)), Options{}, []string{`"service":{"name":"green"`}, "to supply: in.yaml: Route/web: spec.alternateBackends"},
		"to nobody":               {routed("", fmt.Sprintf(split, 0, 0)), Options{}, []string{"!Ingress"}, "to supply: in.yaml: Route/web: spec.to"},
		"an allow-list":           {routed("@ip_allowlist: 10.0.0.0/8", plain), gateway, []string{"!10.0.0.0"}, "to supply: in.yaml: Route/web: metadata.annotations." + route.RouterPrefix + "ip_allowlist"},
		"HTTPS only":              {routed("", "to: {name: blue}, tls: {termination: edge}"), domain, nil, "to supply: in.yaml: Route/web: spec.tls.insecureEdge"},
		"a made-up host":          {routed("", "to: {name: blue}"), domain, []string{`"host":"web-shop.apps.example"`, `"ingressClassName":"edge"`}, "!to supply"},
		"the old cluster's host":  {routed("openshift.io/host.generated: 'true'", plain), domain, []string{"web-shop.apps.example", "!generated"}, "!to supply"},
		"a subdomain":             {routed("", "subdomain: www, to: {name: blue}"), domain, []string{`"www.apps.example"`}, "!to supply"},
		"no namespace for a host": {routed("", "to: {name: blue}"), Options{Routes: domain.Routes}, []string{"!Ingress"}, "give -n"},
		"no host for an Ingress":  {routed("", "to: {name: blue}"), Options{}, []string{"!Ingress"}, "to supply: in.yaml: Route/web: spec.host"},
		"no host for a gateway":   {routed("", "to: {name: blue}"), gateway, []string{"!HTTPRoute"}, "that needs --domain"},
		"kept": {
			routed("@timeout: 2d", "to: {name: blue}"), Options{KeepRoutes: true},
			[]string{`"apiVersion":"route.openshift.io/v1"`, `"spec":{"port":{"targetPort":"http"},"to":{"name":"blue"}}`, "timeout", "!Ingress"}, "!to supply",
		},
		"weights through a gateway": {
			routed("", fmt.Sprintf(split, 20, 80)), gateway,
			[]string{`[{"name":"blue","port":80,"weight":20},{"name":"green","port":81,"weight":80}]`, `"parentRefs":[{"name":"edge","namespace":"infra"}]`, `"hostnames":["a.example"]`}, "!to supply",
		},
		"a rewrite, a timeout and HSTS": {
			routed("@rewrite-target: /, @timeout: 2d, @hsts_header: max-age=1", plain+", path: /api"), gateway,
			[]string{`"replacePrefixMatch":"/"`, `"value":"/api"`, `"timeouts":{"request":"2880m"}`, "Strict-Transport-Security", "!haproxy"}, "!to supply",
		},
		"a redirect": {
			routed("", plain+", tls: {termination: edge, insecureEdgeTerminationPolicy: Redirect}"), gateway,
			[]string{`"sectionName":"https"}],"rules":[{"backendRefs"`, `"sectionName":"http"}],"rules":[{"filters":[{"requestRedirect":{"scheme":"https"`}, "!to supply",
		},
		"a Service that moves along": {strings.Replace(routed("", plain), "{name: blue}, spec", "{name: blue, namespace: old}, spec", 1), domain, []string{`"port":{"number":80}`}, "!warning"},
		"a number as a header":       {routed("", plain+", httpHeaders: {actions: {response: [{name: X-XSS-Protection, action: {type: Set, set: {value: 0}}}]}}"), gateway, []string{`"value":"0"`}, ""},
		"passthrough":                {routed("", plain+", tls: {termination: passthrough}"), gateway, []string{"!HTTPRoute"}, "TLSRoute"},
	}.run(t)
}

func TestProjectsBecomeNamespaces(t *testing.T) {
	importCases{
		"a request": {
			"{apiVersion: project.openshift.io/v1, kind: ProjectRequest, metadata: {name: shop}, displayName: Shop, description: 2024}", Options{Namespace: "shop"},
			[]string{`{"apiVersion":"v1","kind":"Namespace","metadata":{"annotations":{"openshift.io/description":"2024","openshift.io/display-name":"Shop"},"name":"shop"}}`}, "it is now a Namespace",
		},
		"an exported project": {
			"{apiVersion: v1, kind: Project, metadata: {name: shop, labels: {team: a}}, spec: {finalizers: [kubernetes]}, status: {phase: Active}}", Options{},
			[]string{`{"apiVersion":"v1","kind":"Namespace","metadata":{"labels":{"team":"a"},"name":"shop"}}`}, "",
		},
	}.run(t)
}

func TestImagesOnTheOldClustersRegistryAreToSupply(t *testing.T) {
	const exported = "{apiVersion: v1, kind: ImageStream, metadata: {name: other}, status: {publicDockerImageRepository: images.corp.example/shop/other}}"
	cases := importCases{
		"another registry": {config("", "image: registry.corp.example/shop/app:1") + exported, Options{}, nil, "!to supply"},
		"the new registry": {config("", "image: old.example/shop/app:1"), Options{Rewrites: map[string]string{"old.example": "registry.apps.new.example"}}, nil, "!to supply"},
	}
	for _, host := range []string{
		"images.corp.example", "image-registry.apps.prod.example.com", "docker-registry-default.cloud.example.com:443", "registry.apps.example.com",
		"image-registry-openshift-image-registry.example.com", "default-route-openshift-image-registry.apps.example.com", "docker-registry.default:5000",
	} {
		test := cases["another registry"]
		test.input, test.said = config("", "image: '"+host+"/shop/app:1'")+exported, "is in OpenShift's own registry"
		cases[host] = test
	}
	cases.run(t)
}

func TestProcessRecommendsNoFlagOfImport(t *testing.T) {
	var source templatev1.Template
	manifests := strings.ReplaceAll(routed("@rewrite-target: /", "host: a.example, tls: {}, to: {name: blue}, alternateBackends: [{name: green}]"), "name: web", "name: split") + "\n---\n" +
		strings.ReplaceAll(routed("@ip_whitelist: 10.0.0.1", "host: private.example, path: /admin, to: {name: blue}"), "name: web", "name: private") + "\n---\n" +
		strings.ReplaceAll(routed("", "host: private.example, to: {name: blue}"), "name: web", "name: public") + "\n---\n" + routed("", "to: {name: blue}") + "\n---\n" +
		config(following("unknown:1", ""), "image: ' '}, {name: side, image: 'docker-registry.default.svc:5000/shop/app'}], volumes: [{name: data, persistentVolumeClaim: {claimName: data}") +
		config(following("app:1", ""), "image: ' '") + "{kind: ImageStream, metadata: {name: app}, spec: {dockerImageRepository: vendor.example/app}}\n---\n" +
		"{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: own}, spec: {ingressClassName: openshift-default}}"
	for manifest := range strings.SplitSeq(manifests, "\n---\n") {
		raw, err := yaml.YAMLToJSON([]byte(manifest))
		if err != nil {
			t.Fatal(err)
		}
		source.Objects = append(source.Objects, runtime.RawExtension{Raw: raw})
	}
	processed, notes, errs := Process(&source, Cluster{Namespace: "shop"}, nil)
	if len(errs) > 0 {
		t.Fatal(errs)
	}
	report := fmt.Sprint(notes)
	for _, advice := range []string{"routes.gateway", "routes.domain", "routes.ingressClass", "apis.imageStreams", "set it in the Template", "new place in the Template", "ImageStream of the Template"} {
		if !strings.Contains(report, advice) || strings.Contains(report, " --") {
			t.Fatalf("want the advice %q and no flag, got: %s", advice, report)
		}
	}
	for _, object := range processed.Objects {
		if text := string(object.Raw); strings.Contains(text, `"rules"`) && !strings.Contains(text, `"host":"a.example"`) {
			t.Errorf("got an Ingress for every host, or without its allow-list: %s", text)
		}
	}
}
