package route

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	utilvalidation "k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/tools/cache"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	routev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/route/v1"
)

// Gateway is the parent of the HTTPRoutes and TLSRoutes.
type Gateway struct {
	types.NamespacedName
	Listeners []Listener
	// BackendTLSPolicies says that it supports them. One that does not would send plain HTTP instead.
	BackendTLSPolicies bool
}

// Listener is one of a Gateway's listeners. One of the protocol TLS passes TLS through.
type Listener struct {
	Name, Hostname string
	Protocol       gatewayv1.ProtocolType
}

// ParseGateway reads NAMESPACE/NAME. With NAME alone, each Route uses the Gateway of its own namespace.
func ParseGateway(text string) (types.NamespacedName, error) {
	namespace, name, err := cache.SplitMetaNamespaceKey(text)
	if text != "" && (err != nil || len(utilvalidation.IsDNS1123Subdomain(name))+len(utilvalidation.IsDNS1123Label(cmp.Or(namespace, metav1.NamespaceDefault))) > 0) {
		return types.NamespacedName{}, errors.New("must have the form NAMESPACE/NAME")
	}
	return types.NamespacedName{Namespace: namespace, Name: name}, nil
}

// UsualListeners are for a Gateway that cannot be looked at.
func UsualListeners(http, https string) []Listener {
	return []Listener{{Name: cmp.Or(http, "http"), Protocol: gatewayv1.HTTPProtocolType}, {Name: cmp.Or(https, "https"), Protocol: gatewayv1.HTTPSProtocolType}}
}

func (g Gateway) parent() gatewayv1.ParentReference {
	parent := gatewayv1.ParentReference{Name: gatewayv1.ObjectName(g.Name)}
	if g.Namespace != "" {
		parent.Namespace = new(gatewayv1.Namespace(g.Namespace))
	}
	return parent
}

// parents names each listener of the protocol that takes the host.
func (g Gateway) parents(protocol gatewayv1.ProtocolType, host string) (parents []gatewayv1.ParentReference) {
	within := func(name, pattern string) bool {
		suffix, wildcard := strings.CutPrefix(pattern, "*")
		return name == pattern || wildcard && strings.HasSuffix(name, suffix)
	}
	for _, listener := range g.Listeners {
		if listener.Protocol == protocol && (listener.Hostname == "" || within(host, listener.Hostname) || within(listener.Hostname, host)) {
			parent := g.parent()
			parent.SectionName = new(gatewayv1.SectionName(listener.Name))
			parents = append(parents, parent)
		}
	}
	return parents
}

func (c *converter) toGateway(backends []backend) {
	if slices.ContainsFunc(c.Siblings, func(sibling *routev1.Route) bool { return c.covers(sibling, c.route) }) {
		c.Closed = c.httpRoute("", []gatewayv1.ParentReference{c.Gateway.parent()}, gatewayv1.HTTPRouteRule{})
	}
	switch {
	case len(backends) == 0:
		return
	case c.termination() != routev1.TLSTerminationPassthrough:
		c.terminate(backends)
	case !c.passThrough(backends):
		return
	}
	if parents := c.Gateway.parents(gatewayv1.HTTPProtocolType, c.host); len(parents) > 0 && c.plainHTTP() == routev1.InsecureEdgeTerminationPolicyRedirect {
		c.Objects = append(c.Objects, c.httpRoute("-redirect", parents, gatewayv1.HTTPRouteRule{Filters: []gatewayv1.HTTPRouteFilter{{
			Type: gatewayv1.HTTPRouteFilterRequestRedirect, RequestRedirect: &gatewayv1.HTTPRequestRedirectFilter{Scheme: new("https"), StatusCode: new(http.StatusFound)},
		}}}))
	}
}

// terminate adds the HTTPRoute that carries the requests, after what it depends on.
func (c *converter) terminate(backends []backend) {
	if c.termination() == routev1.TLSTerminationReencrypt {
		c.reencrypt(backends)
	}
	if secret := c.certificate(); secret != "" {
		c.note(OtherCertificate, "spec.tls", "certificates belong to the Gateway; add the Secret %s to its listener", secret)
	}
	parents := c.Gateway.parents(gatewayv1.HTTPSProtocolType, c.host)
	switch allowed := c.plainHTTP() == routev1.InsecureEdgeTerminationPolicyAllow; {
	case len(parents) == 0 && !allowed:
		c.note(UnsupportedProtection, plainHTTPField, "it allows only HTTPS, and the Gateway %s has no HTTPS listener for %s", c.Gateway.Name, c.host)
	case len(parents) == 0 && c.termination() != "":
		c.note(Caution, "spec.tls", "only plain HTTP is served, because the Gateway %s has no HTTPS listener for %s", c.Gateway.Name, c.host)
		fallthrough
	case allowed:
		parents = []gatewayv1.ParentReference{c.Gateway.parent()}
	case c.Partial:
		c.note(Caution, "spec.tls", "it is served only by the Gateway's listener %s, which has to exist", *parents[0].SectionName)
	}
	rule := gatewayv1.HTTPRouteRule{Filters: c.filters()}
	for _, ref := range backendRefs(backends) {
		rule.BackendRefs = append(rule.BackendRefs, gatewayv1.HTTPBackendRef{BackendRef: ref})
	}
	if timeout := c.timeout(); timeout != "" {
		rule.Timeouts = &gatewayv1.HTTPRouteTimeouts{Request: new(gatewayv1.Duration(timeout))}
	}
	c.Objects = append(c.Objects, c.httpRoute("", parents, rule))
}

func (c *converter) httpRoute(suffix string, parents []gatewayv1.ParentReference, rule gatewayv1.HTTPRouteRule) *gatewayv1.HTTPRoute {
	rule.Matches = []gatewayv1.HTTPRouteMatch{{Path: &gatewayv1.HTTPPathMatch{Type: new(gatewayv1.PathMatchPathPrefix), Value: new(c.path())}}}
	return &gatewayv1.HTTPRoute{TypeMeta: HTTPRoute.typeMeta(), ObjectMeta: c.metadata(suffix), Spec: gatewayv1.HTTPRouteSpec{
		CommonRouteSpec: gatewayv1.CommonRouteSpec{ParentRefs: parents}, Hostnames: []gatewayv1.Hostname{gatewayv1.Hostname(c.host)}, Rules: []gatewayv1.HTTPRouteRule{rule},
	}}
}

func backendRefs(backends []backend) (refs []gatewayv1.BackendRef) {
	for _, b := range backends {
		ref := gatewayv1.BackendRef{BackendObjectReference: gatewayv1.BackendObjectReference{Name: gatewayv1.ObjectName(b.service), Port: &b.port.Port}}
		if len(backends) > 1 {
			ref.Weight = &b.weight
		}
		refs = append(refs, ref)
	}
	return refs
}
