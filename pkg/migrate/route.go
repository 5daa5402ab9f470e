package migrate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
)

// ingressFor returns the Ingress that stands for a Route, after the Secret of its certificate if it has one.
func (im *importer) ingressFor(route Object) []Object {
	spec := route.at("spec")
	service, host := spec.at("to").text("name"), spec.text("host")
	port := im.servicePort(route, service)
	if port == nil {
		im.add(LeftOut, route, "spec.port", "an Ingress needs a port, and neither the Route nor a Service %s in the input gives one", service)
		return nil
	}
	if _, domain, found := strings.Cut(host, "."); found && spec.text("wildcardPolicy") == "Subdomain" {
		host = "*." + domain
	}
	rule := fields{}
	rule.ensure("http").setEach("paths", []fields{{"path": cmp.Or(spec.text("path"), "/"), "pathType": "Prefix", "backend": backend(service, port)}})
	if host != "" {
		rule["host"] = host
	}
	ingress := Object{route.File, fields{"apiVersion": networkingv1.SchemeGroupVersion.String(), "kind": "Ingress", "metadata": route.fields["metadata"]}}
	ingress.ensure("spec").setEach("rules", []fields{rule})
	im.add(Changed, route, "", "it is now an Ingress, which needs an ingress controller")

	annotations := route.at("metadata", "annotations")
	if host == "" {
		im.add(Supply, route, "spec.host", "OpenShift would have made up a host name; without one, the Ingress answers for every host")
	} else if annotations.has("openshift.io/host.generated") {
		im.add(Supply, route, "spec.host", "%s is in the old cluster's domain", host)
	}
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		if strings.Contains(key, "router.openshift.io/") || key == "openshift.io/host.generated" {
			im.drop(route, annotations, "metadata.annotations", "only OpenShift's router reads it", key)
		}
	}
	im.drop(route, spec, "spec", "an Ingress cannot express it", "alternateBackends", "httpHeaders", "subdomain")
	return append(im.convertTLS(route, ingress, host), ingress)
}

// servicePort translates: a Route names a port of the pods, and an Ingress one of the Service.
func (im *importer) servicePort(route Object, name string) any {
	wanted := route.at("spec", "port")["targetPort"]
	if number, err := strconv.ParseInt(fmt.Sprint(wanted), 10, 32); err == nil {
		wanted = number
	}
	service, _ := im.find("Service", route.namespace(), name)
	ports := service.at("spec").each("ports")
	if wanted == nil {
		if len(ports) == 0 {
			return nil
		}
		if len(ports) > 1 {
			im.add(Warning, route, "spec.port", "it names none, so the Ingress uses the first of the Service's ports")
		}
		return ports[0]["port"]
	}
	for _, key := range []string{"name", "targetPort", "port"} {
		if port := named(ports, key, fmt.Sprint(wanted)); port != nil {
			return port["port"]
		}
	}
	im.add(Warning, route, "spec.port", "the input has no Service %s with the port %v; check that the Ingress names a port of the Service", name, wanted)
	return wanted
}

func (im *importer) convertTLS(route, ingress Object, host string) (secrets []Object) {
	old := route.at("spec", "tls")
	if old.text("termination") == "" {
		return nil
	}
	entry := fields{}
	if host != "" {
		entry.setTexts("hosts", []string{host})
	}
	switch {
	case old.text("certificate") != "" && old.text("key") != "":
		secret := Object{route.File, fields{"apiVersion": "v1", "kind": "Secret", "type": string(corev1.SecretTypeTLS), "stringData": map[string]any{
			corev1.TLSCertKey:       strings.TrimSpace(strings.TrimSpace(old.text("certificate"))+"\n"+old.text("caCertificate")) + "\n",
			corev1.TLSPrivateKeyKey: old.text("key"),
		}}}
		secret.ensure("metadata")["name"], entry["secretName"] = route.name()+"-route-tls", route.name()+"-route-tls"
		if route.namespace() != "" {
			secret.at("metadata")["namespace"] = route.namespace()
		}
		secrets = append(secrets, secret)
		im.add(Changed, route, "spec.tls", "its certificate and key are now in %s", secret)
	case old.has("externalCertificate"):
		entry["secretName"] = old.at("externalCertificate").text("name")
	default:
		im.add(Supply, route, "spec.tls", "it has no certificate of its own, so the ingress controller's default one is served")
	}
	ingress.at("spec").setEach("tls", []fields{entry})
	if termination := old.text("termination"); !strings.EqualFold(termination, "edge") {
		im.add(Supply, route, "spec.tls.termination", "an Ingress cannot express %s; the Service expects TLS, so add your ingress controller's annotation for that", termination)
	}
	im.drop(route, old, "spec.tls", "an Ingress cannot express it; it is a setting of the ingress controller", "insecureEdgeTerminationPolicy", "destinationCACertificate")
	return secrets
}
