package route

import (
	"cmp"
	"slices"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"

	routev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/route/v1"
)

// toIngress sends all requests to the Service with the highest weight.
func (c *converter) toIngress(backends []backend) {
	if len(backends) == 0 {
		return
	}
	heaviest := slices.MaxFunc(backends, func(a, b backend) int { return cmp.Compare(a.weight, b.weight) })
	if slices.ContainsFunc(backends, func(b backend) bool { return b.weight > 0 && b.service != heaviest.service }) {
		c.noteRemedy(GatewaySetting, UnsupportedSplit, "spec.alternateBackends", "all requests go to %s, because an Ingress cannot split them", heaviest.service)
	}
	if actions := c.headerActions(); len(actions.Request)+len(actions.Response) > 0 {
		c.noteRemedy(GatewaySetting, UnsupportedProtection, "spec.httpHeaders", "an Ingress cannot set or remove headers")
	}
	c.refuseToExposeSiblings(heaviest.service)
	service := &networkingv1.IngressServiceBackend{Name: heaviest.service, Port: networkingv1.ServiceBackendPort{Number: heaviest.port.Port}}
	if heaviest.port.Port == 0 {
		service.Port.Name = heaviest.port.Name
	}
	ingress := &networkingv1.Ingress{TypeMeta: Ingress.typeMeta(), ObjectMeta: c.metadata(""), Spec: networkingv1.IngressSpec{
		TLS: c.ingressTLS(),
		Rules: []networkingv1.IngressRule{{Host: c.host, IngressRuleValue: networkingv1.IngressRuleValue{HTTP: &networkingv1.HTTPIngressRuleValue{
			Paths: []networkingv1.HTTPIngressPath{{Path: c.path(), PathType: new(networkingv1.PathTypePrefix), Backend: networkingv1.IngressBackend{Service: service}}},
		}}}},
	}}
	if c.IngressClass != "" {
		ingress.Spec.IngressClassName = new(c.IngressClass)
	}
	c.Objects = append(c.Objects, ingress)
}

// refuseToExposeSiblings is for a Route such as / beside a Route /admin with an allow-list. An Ingress cannot close a path,
// so the first would bring requests for /admin from anybody to the same Service.
func (c *converter) refuseToExposeSiblings(service string) {
	for _, sibling := range c.Siblings {
		guarded := false
		for key, value := range sibling.Annotations {
			guarded = guarded || isAllowList(key) && Protects(key, value)
		}
		if guarded && c.covers(c.route, sibling) && slices.ContainsFunc(Targets(sibling), func(t routev1.RouteTargetReference) bool { return t.Name == service }) {
			c.noteRemedy(GatewaySetting, UnsupportedAllowList, "spec.path", "it would also serve what the Route %s limits to an allow-list, and an Ingress cannot close a path", sibling.Name)
		}
	}
}

func (c *converter) ingressTLS() []networkingv1.IngressTLS {
	if c.termination() == "" {
		return nil
	}
	entry := networkingv1.IngressTLS{Hosts: []string{c.host}, SecretName: c.certificate()}
	switch {
	case entry.SecretName != "":
	case c.Domain != "" && strings.HasSuffix(c.host, "."+c.Domain):
		c.note(Caution, "spec.tls", "the ingress controller's default certificate has to cover *.%s", c.Domain)
	default:
		c.note(OtherCertificate, "spec.tls", "it has no certificate of its own, so the ingress controller's default one is served")
	}
	if c.termination() != routev1.TLSTerminationEdge {
		c.note(UnsupportedTLS, terminationField, "the Service expects TLS, and an Ingress cannot express %s", c.termination())
	}
	if c.plainHTTP() != routev1.InsecureEdgeTerminationPolicyAllow {
		c.noteRemedy(GatewaySetting, UnsupportedProtection, plainHTTPField, "it allows only HTTPS, which an Ingress cannot express")
	}
	return []networkingv1.IngressTLS{entry}
}
