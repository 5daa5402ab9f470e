package migrate

import (
	"fmt"
	"strings"
	"testing"
)

// routed is the Services blue and green, and a Route with these annotations and fields.
func routed(annotations, spec string) string {
	return "{kind: Service, metadata: {name: blue}, spec: {ports: [{name: http, port: 80}]}}\n---\n{kind: Service, metadata: {name: green}, spec: {ports: [{name: http, port: 81}]}}\n---\n" +
		"{kind: Route, metadata: {name: web, annotations: {" + strings.ReplaceAll(annotations, "@", routerPrefix) + "}}, spec: {port: {targetPort: http}, " + spec + "}}"
}

func TestTrafficGoesWhereItWent(t *testing.T) {
	const plain, split = "host: a.example, to: {name: blue}", "host: a.example, to: {name: blue, weight: '%d'}, alternateBackends: [{name: green, weight: %d}]"
	domain, gateway := Options{Namespace: "shop", Domain: "apps.example", IngressClass: "edge"}, Options{Gateway: Gateway{Namespace: "infra", Name: "edge"}}
	importCases{
		"all to the alternate":    {routed("", fmt.Sprintf(split, 0, 100)), Options{}, []string{`"service":{"name":"green","port":{"number":81}}`}, "!to supply"},
		"a split":                 {routed("", fmt.Sprintf(split, 20, 80)), Options{}, []string{`"service":{"name":"green"`}, "to supply: in.yaml: Route/web: spec.alternateBackends"},
		"to nobody":               {routed("", fmt.Sprintf(split, 0, 0)), Options{}, []string{"!Ingress"}, "to supply: in.yaml: Route/web: spec.to"},
		"an allow-list":           {routed("@ip_allowlist: 10.0.0.0/8", plain), gateway, []string{"!10.0.0.0"}, "to supply: in.yaml: Route/web: metadata.annotations." + routerPrefix + "ip_allowlist"},
		"HTTPS only":              {routed("", "to: {name: blue}, tls: {termination: edge}"), domain, nil, "to supply: in.yaml: Route/web: spec.tls.insecureEdge"},
		"a made-up host":          {routed("", "to: {name: blue}"), domain, []string{`"host":"web-shop.apps.example"`, `"ingressClassName":"edge"`}, "!to supply"},
		"the old cluster's host":  {routed("openshift.io/host.generated: 'true'", plain), domain, []string{"web-shop.apps.example", "!generated"}, "!to supply"},
		"a subdomain":             {routed("", "subdomain: www, to: {name: blue}"), domain, []string{`"www.apps.example"`}, "!to supply"},
		"no namespace for a host": {routed("", "to: {name: blue}"), Options{Domain: "apps.example"}, []string{"!apps.example"}, "give -n"},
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
