package route

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
	"sigs.k8s.io/yaml"

	routev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/route/v1"
)

func parse(t *testing.T, annotations, spec string) *routev1.Route {
	t.Helper()
	r := &routev1.Route{}
	manifest := "{metadata: {name: web, namespace: shop, annotations: {" + strings.ReplaceAll(annotations, "@", RouterPrefix) + "}}, spec: {" + spec + "}}"
	if err := yaml.UnmarshalStrict([]byte(manifest), r); err != nil {
		t.Fatal(err)
	}
	SetDefaults(r)
	return r
}

func around(ports ...corev1.ServicePort) Surroundings {
	return Surroundings{Service: func(string) *corev1.Service { return &corev1.Service{Spec: corev1.ServiceSpec{Ports: ports}} }}
}

func TestWhatIsServed(t *testing.T) {
	const plain = "host: shop.example.com, to: {name: web}"
	bare := Settings{Gateway: Gateway{NamespacedName: types.NamespacedName{Name: "edge"}, Listeners: []Listener{
		{Name: "http", Protocol: gatewayv1.HTTPProtocolType}, {Name: "others", Hostname: "*.example.org", Protocol: gatewayv1.HTTPSProtocolType},
	}}}
	full := bare
	full.Gateway.BackendTLSPolicies = true
	full.Gateway.Listeners = append(UsualListeners("", ""), Listener{Name: "tls", Hostname: "*.example.com", Protocol: gatewayv1.TLSProtocolType})
	// The three results are for an Ingress, the bare Gateway and the full one. Each has the kinds that are made, or why none is.
	for name, test := range map[string]struct {
		annotations, spec string
		want              [3]string
	}{
		"plain":             {"@balance: source, @rate-limit-connections: 'false'", plain, [3]string{"Ingress", "HTTPRoute", "HTTPRoute"}},
		"no host":           {"", "to: {name: web}", [3]string{"NoHost", "NoHost", "NoHost"}},
		"no weight":         {"", "host: a.example, to: {name: web, weight: 0}", [3]string{"BackendNotFound", "BackendNotFound", "BackendNotFound"}},
		"an allow-list":     {"@ip_allowlist: 10.0.0.1", plain, [3]string{"UnsupportedAllowList", "UnsupportedAllowList", "UnsupportedAllowList"}},
		"a rate limit":      {"@rate-limit-connections: 'true'", plain, [3]string{"UnsupportedProtection", "UnsupportedProtection", "UnsupportedProtection"}},
		"a rewrite":         {"@rewrite-target: /", plain, [3]string{"UnsupportedRewrite", "HTTPRoute", "HTTPRoute"}},
		"HTTP and HTTPS":    {"", plain + ", tls: {insecureEdgeTerminationPolicy: allow, certificate: c, key: k}", [3]string{"Secret Ingress", "Secret HTTPRoute", "Secret HTTPRoute"}},
		"HTTPS only":        {"", plain + ", tls: {termination: Edge}", [3]string{"UnsupportedProtection", "UnsupportedProtection", "HTTPRoute"}},
		"a redirect":        {"", plain + ", tls: {insecureEdgeTerminationPolicy: Redirect}", [3]string{"UnsupportedProtection", "UnsupportedProtection", "HTTPRoute HTTPRoute"}},
		"passthrough":       {"", plain + ", tls: {termination: passthrough}", [3]string{"UnsupportedTLS", "UnsupportedTLS", "TLSRoute"}},
		"re-encryption":     {"", plain + ", tls: {termination: reencrypt, destinationCACertificate: ca}", [3]string{"UnsupportedTLS", "UnsupportedTLS", "ConfigMap BackendTLSPolicy HTTPRoute"}},
		"OpenShift's CA":    {"", plain + ", tls: {termination: reencrypt}", [3]string{"UnsupportedTLS", "UnsupportedTLS", "UnsupportedTLS"}},
		"a computed header": {"", plain + ", httpHeaders: {actions: {request: [{name: A, action: {type: Set, set: {value: '%[ssl_c_der]'}}}]}}", [3]string{"UnsupportedProtection", "UnsupportedProtection", "UnsupportedProtection"}},
	} {
		var got [3]string
		for i, settings := range []Settings{{}, bare, full} {
			conversion := Convert(parse(t, test.annotations, test.spec), settings, around(corev1.ServicePort{Port: 80}))
			var kinds []string
			for _, object := range conversion.Objects {
				kinds = append(kinds, KindOf(object).Name)
			}
			if got[i] = strings.Join(kinds, " "); !conversion.Serves() {
				got[i] = string(conversion.Findings[slices.IndexFunc(conversion.Findings, func(f Finding) bool { return !f.Reason.Harmless() })].Reason)
			}
		}
		if got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestTargetPortIsThePods(t *testing.T) {
	ports := []corev1.ServicePort{
		{Name: "dns", Port: 53, Protocol: corev1.ProtocolUDP}, {Name: "http", Port: 80, TargetPort: intstr.FromInt32(8080)},
		{Name: "admin", Port: 8080, TargetPort: intstr.FromInt32(9000)}, {Name: "same", Port: 7000},
	}
	named := []corev1.ServicePort{{Name: "http", Port: 80, TargetPort: intstr.FromString("web")}}
	metrics := corev1.ServicePort{Name: "metrics", Port: 9090, TargetPort: intstr.FromString("metrics")}
	metricsLast, metricsFirst := []corev1.ServicePort{ports[1], metrics}, []corev1.ServicePort{metrics, ports[1]}
	for _, test := range []struct {
		port  string
		ports []corev1.ServicePort
		want  int32
	}{
		{"null", ports, 80}, {"{targetPort: 8080}", ports, 80}, {"{targetPort: '8080'}", ports, 80}, {"{targetPort: admin}", ports, 8080}, {"{targetPort: 7000}", ports, 7000},
		{"{targetPort: 80}", ports, 0}, {"{targetPort: 53}", ports, 0}, {"{targetPort: 8080}", named, 80}, {"{targetPort: other}", named, 0},
		{"{targetPort: 8081}", metricsLast, 0}, {"{targetPort: 9090}", metricsLast, 9090}, {"{targetPort: 80}", metricsFirst, 0}, {"{targetPort: 8080}", append(named, ports[3]), 80},
	} {
		c := converter{route: parse(t, "", "port: "+test.port), Surroundings: around(test.ports...)}
		if got, err := c.portOf("web"); got.Port != test.want || (err == nil) != (test.want != 0) {
			t.Errorf("%s: got %d and %v, want %d", test.port, got.Port, err, test.want)
		}
	}
}

func TestValidation(t *testing.T) {
	const to = "to: {name: web}, "
	for spec, want := range map[string]string{
		to + "host: a.example, path: /a":                    "",
		"host: a.example":                                   "spec.to.name",
		to + "host: A.example":                              "spec.host",
		to + "host: 10.0.0.1":                               "spec.host",
		to + "host: example.com, wildcardPolicy: Subdomain": "spec.host",
		to + "port: {}":                                     "spec.port.targetPort",
		to + "alternateBackends: [{name: web}]":             "spec.alternateBackends[0].name",
		to + "alternateBackends: [{}, {}, {}, {}]":          "spec.alternateBackends",
		to + "path: /a, tls: {termination: passthrough}":    "spec.path",
		to + "tls: {termination: passthrough, key: secret}": "spec.tls.certificate",
		to + "httpHeaders: {actions: {request: [{name: A, action: {type: Set, set: {value: \"a\\nb\"}}}]}}": "spec.httpHeaders.actions.request[0].action.set.value",
	} {
		var got []string
		for _, err := range Validate(parse(t, "", spec)) {
			got = append(got, err.Field)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got errors in %q, want %q", spec, got, want)
		}
	}
}

func TestOfTwoClaimsToAHostOneWins(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(values ...string) string { return values[random.IntN(len(values))] }
	claim := func(name string) HostClaim {
		return HostClaim{
			NamespacedName: types.NamespacedName{Namespace: pick("a", "b"), Name: name}, Host: pick("x.one.example", "y.one.example", "*.one.example", "x.two.example"),
			Prefix: pick("/", "/api/"), Created: time.Unix(random.Int64N(2), 0), Served: random.IntN(2) == 0,
		}
	}
	for range 2000 {
		a, b := claim("first"), claim("second")
		clash := Overlap(a.Host, b.Host) && (a.Namespace != b.Namespace || a.Host == b.Host && a.Prefix == b.Prefix)
		deserves := a.Served && !b.Served || a.Served == b.Served && a.Created.Before(b.Created)
		if (a.Beats(b) != b.Beats(a)) != clash || a.Beats(b) && b.Beats(a) || clash && deserves && !a.Beats(b) {
			t.Fatalf("%+v and %+v: the first wins: %t, the second wins: %t", a, b, a.Beats(b), b.Beats(a))
		}
	}
}
