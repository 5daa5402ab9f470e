// Package route turns an OpenShift Route into an Ingress or into objects of Gateway API.
// Its functions are pure. The Route controller, `oc process` and `kubectl dc import` share them.
package route

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	routev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/route/v1"
)

// Settings say what Routes become.
type Settings struct {
	// Domain ends the host names of Routes that have none of their own.
	Domain       string
	IngressClass string
	// Gateway, if it has a name, makes Routes into HTTPRoutes instead of Ingresses.
	Gateway Gateway
}

// Surroundings are the other objects that a conversion depends on.
type Surroundings struct {
	// Service returns nil for a Service that is missing.
	Service func(name string) *corev1.Service
	// Partial says that a missing Service may exist all the same, so its port is taken from the Route.
	Partial bool
	// RevisionServices maps a Service to the Services of revisions to which a release may send its requests.
	RevisionServices map[string][]string
	// Siblings are the other Routes of the namespace whose hosts overlap with this one's.
	Siblings []*routev1.Route
}

// Object is something that a Route becomes. Of the metadata, it has only a name and a namespace.
type Object interface {
	runtime.Object
	metav1.Object
}

// Conversion is what a Route becomes.
type Conversion struct {
	// Objects are in the order in which to create them. They may lack what a finding names.
	Objects []Object
	// Closed, if set, answers a Route's requests with an error, where a sibling would get them while the Route is not served.
	Closed   Object
	Findings []Finding
}

type converter struct {
	Settings
	Surroundings
	Conversion
	route *routev1.Route
	host  string
}

// Convert takes a Route that has its defaults.
func Convert(r *routev1.Route, settings Settings, around Surroundings) Conversion {
	c := &converter{Settings: settings, Surroundings: around, route: r}
	c.reviewAnnotations()
	if c.host = c.requireHost(); c.host == "" {
		return c.Conversion
	}
	if backends := c.backends(); c.Gateway.Name != "" {
		c.toGateway(backends)
	} else {
		c.toIngress(backends)
	}
	return c.Conversion
}

// Serves reports whether the objects may be created in a cluster.
func (c Conversion) Serves() bool {
	return len(c.Objects) > 0 && !slices.ContainsFunc(c.Findings, func(f Finding) bool { return f.Reason.Blocks() })
}

// ForCluster returns the objects that a cluster is to have, which are none of Objects unless the Route is served.
func (c Conversion) ForCluster() []Object {
	switch {
	case c.Serves():
		return c.Objects
	case c.Closed != nil:
		return []Object{c.Closed}
	}
	return nil
}

func (c *converter) metadata(suffix string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: c.route.Name + suffix, Namespace: c.route.Namespace}
}

func (c *converter) path() string { return cmp.Or(c.route.Spec.Path, "/") }

// Preview returns the findings that hold even if the Route's Services exist and the Gateway can do everything.
func Preview(r *routev1.Route, settings Settings) []Finding {
	settings.Gateway.BackendTLSPolicies = true
	settings.Gateway.Listeners = append(UsualListeners("", ""), Listener{Name: "tls", Protocol: gatewayv1.TLSProtocolType})
	service := &corev1.Service{Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 80, TargetPort: ptr.Deref(r.Spec.Port, routev1.RoutePort{}).TargetPort}}}}
	return Convert(r, settings, Surroundings{Service: func(string) *corev1.Service { return service }}).Findings
}
