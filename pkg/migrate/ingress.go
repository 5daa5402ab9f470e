package migrate

import (
	"cmp"
	networkingv1 "k8s.io/api/networking/v1"
	"slices"
	"strings"
)

// ingressFor sends all requests to the Service that got most.
func (im *importer) ingressFor(route Object, backends []weighted) []Object {
	spec := route.at("spec")
	service := slices.MaxFunc(backends, func(a, b weighted) int { return cmp.Compare(a.weight, b.weight) }).service
	port := im.servicePort(route, service)
	if port == nil {
		im.supply(NeedsRouting, route, "spec.port", "an Ingress needs a port, and neither the Route nor a Service %s in the input gives one, so it is left out", service)
		return nil
	}
	im.add(Changed, route, "", "it is now an Ingress, which needs an ingress controller")
	if slices.ContainsFunc(backends, func(b weighted) bool { return b.weight > 0 && b.service != service }) {
		im.supply(NeedsRouting, route, "spec.alternateBackends", "an Ingress cannot split requests, so all go to %s; --gateway keeps the weights", service)
	}
	if len(spec.at("httpHeaders")) > 0 {
		im.supply(NeedsProtection, route, "spec.httpHeaders", "an Ingress cannot set or remove headers; do that in your ingress controller, or use --gateway")
	}
	rule, host := fields{}, im.hostOf(route)
	rule.ensure("http").setEach("paths", []fields{{"path": cmp.Or(spec.text("path"), "/"), "pathType": "Prefix", "backend": backend(service, port)}})
	if host != "" {
		rule["host"] = host
	}
	ingress := route.derived(fields{"apiVersion": networkingv1.SchemeGroupVersion.String(), "kind": "Ingress", "metadata": route.fields["metadata"]})
	ingress.ensure("spec").setEach("rules", []fields{rule})
	if im.IngressClass != "" {
		ingress.at("spec")["ingressClassName"] = im.IngressClass
	}
	return append(im.convertTLS(route, ingress, host), ingress)
}

func (im *importer) convertTLS(route, ingress Object, host string) []Object {
	termination := terminationOf(route)
	if termination == "" {
		return nil
	}
	entry := fields{}
	if host != "" {
		entry.setTexts("hosts", []string{host})
	}
	name, secrets := im.certificateOf(route)
	switch {
	case name != "":
		entry["secretName"] = name
	case im.Domain != "" && strings.HasSuffix(host, "."+im.Domain):
		im.add(Warning, route, "spec.tls", "the ingress controller's default certificate has to cover *.%s, as the router's did", im.Domain)
	default:
		im.supply(NeedsTLS, route, "spec.tls", "it has no certificate of its own, so the ingress controller's default one is served")
	}
	ingress.at("spec").setEach("tls", []fields{entry})
	if termination != "edge" {
		im.supply(NeedsTLS, route, "spec.tls.termination", "an Ingress cannot express %s; the Service expects TLS, so add your ingress controller's annotation for that", termination)
	}
	if plainHTTPOf(route) != "allow" {
		im.supply(NeedsProtection, route, "spec.tls.insecureEdgeTerminationPolicy", "it served nothing over plain HTTP, which an Ingress cannot express; have your ingress controller redirect, or use --gateway")
	}
	im.drop(route, route.at("spec", "tls"), "spec.tls", "an Ingress cannot express it; it is a setting of the ingress controller", "destinationCACertificate")
	return secrets
}

// setIngressClass is for the input's own Ingresses that were left to OpenShift's router.
func (im *importer) setIngressClass(o Object) {
	class := o.at("spec").text("ingressClassName")
	unclassed := class == "" && !o.at("metadata", "annotations").has("kubernetes.io/ingress.class") && !o.charted
	switch {
	case o.kind() != "Ingress" || o.group() != networkingv1.GroupName:
	case im.IngressClass != "" && (unclassed || strings.HasPrefix(class, "openshift-")):
		o.ensure("spec")["ingressClassName"] = im.IngressClass
		im.add(Changed, o, "spec.ingressClassName", "it is now %s", im.IngressClass)
	case strings.HasPrefix(class, "openshift-"):
		im.supply(NeedsRouting, o, "spec.ingressClassName", "it is the class of OpenShift's router; --ingress-class names yours")
	}
}
