package route

import (
	"cmp"
	"strings"

	routev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/route/v1"
)

// GeneratedHostAnnotation is "true" if the server has chosen spec.host.
const GeneratedHostAnnotation = "openshift.io/host.generated"

// GeneratedHost is the host of a Route that names none, or "" if it would be no DNS name.
func GeneratedHost(r *routev1.Route, domain string) string {
	host := cmp.Or(r.Spec.Subdomain, strings.ReplaceAll(r.Name, ".", "-")+"-"+r.Namespace) + "." + domain
	if len(validateHost(host)) > 0 {
		return ""
	}
	return host
}

// Host is the name under which a Route is served, or "". That of a wildcard Route starts with "*.".
func Host(r *routev1.Route, domain string) string {
	host := cmp.Or(r.Spec.Host, GeneratedHost(r, domain))
	if host != "" && r.Spec.WildcardPolicy == routev1.WildcardPolicySubdomain {
		return WildcardOf(host)
	}
	return host
}

// WildcardOf replaces the first label of a host with "*".
func WildcardOf(host string) string {
	_, parent, _ := strings.Cut(host, ".")
	return "*." + parent
}

// requireHost never lets a Route go without a host, because its Ingress or HTTPRoute would then answer for every host.
func (c *converter) requireHost() string {
	host := Host(c.route, c.Domain)
	switch {
	case host != "":
	case c.Domain == "":
		c.noteRemedy(DomainSetting, NoHost, "spec.host", "it is empty, and there is no domain in which to generate a host")
	default:
		c.note(NoHost, "spec.host", "it is empty, and the name and the namespace together are too long for a generated host")
	}
	return host
}

// covers reports whether outer would get the requests for inner, if inner did not exist.
func (c *converter) covers(outer, inner *routev1.Route) bool {
	outerHost, innerHost := Host(outer, c.Domain), Host(inner, c.Domain)
	return (outerHost == innerHost || outerHost == WildcardOf(innerHost)) && strings.HasPrefix(Prefix(inner), Prefix(outer))
}

// Prefix is a Route's path with one slash at its end. Paths match by whole segments.
func Prefix(r *routev1.Route) string { return strings.TrimSuffix(r.Spec.Path, "/") + "/" }
