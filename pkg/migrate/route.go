package migrate

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilvalidation "k8s.io/apimachinery/pkg/util/validation"
)

const (
	routeGroup     = "route.openshift.io"
	routerPrefix   = "haproxy.router.openshift.io/"
	generatedHost  = "openshift.io/host.generated"
	defaultWeight  = 100
	annotationPath = "metadata.annotations"

	protectionAdvice = "it protected the application, and only OpenShift's router reads it; set the same in your ingress controller or gateway before you apply this"
)

// protections are the router's annotations that guard an application.
var protections = regexp.MustCompile(`^` + regexp.QuoteMeta(routerPrefix) + `(ip_(white|allow)list|rate-limit-connections|pod-concurrent-connections|hsts_header|set-forwarded-headers)`)

// weighted is a Service to which a Route sends requests.
type weighted struct {
	service string
	weight  int64
}

// convertRoute returns what stands for a Route, after the Secret of its certificate if it has one.
func (im *importer) convertRoute(route Object) (objects []Object, _ error) {
	if im.served.Has(routeGroup) {
		im.setVersion(route, routeGroup+"/v1")
		return []Object{route}, nil
	}
	var backends []weighted
	for _, backend := range append([]fields{route.at("spec", "to")}, route.at("spec").each("alternateBackends")...) {
		weight, given := backend["weight"].(int64)
		if !given && backend.has("weight") && backend["weight"] != "" {
			return nil, route.errorf("spec", "the weight of %s must be a whole number", backend.text("name"))
		}
		if !given {
			weight = defaultWeight
		}
		if backend.text("name") != "" {
			backends = append(backends, weighted{backend.text("name"), weight})
		}
	}
	switch {
	case !slices.ContainsFunc(backends, func(b weighted) bool { return b.weight > 0 }):
		im.supply(NeedsRouting, route, "spec.to", "it sends requests to no Service, so it is left out")
	case im.Gateway.Name != "":
		objects = im.httpRoutesFor(route, backends)
	default:
		objects = im.ingressFor(route, backends)
	}
	// The conversion has removed the annotations that it could carry over. Report the rest.
	annotations := route.at("metadata", "annotations")
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		switch {
		case protections.MatchString(key) && strings.TrimSpace(annotations.text(key)) != "":
			im.supply(NeedsProtection, route, join(annotationPath, key), protectionAdvice)
			delete(annotations, key)
		case key == routerPrefix+"rewrite-target":
			im.supply(NeedsRouting, route, join(annotationPath, key), "an Ingress cannot rewrite paths; add your ingress controller's annotation for that, or use --gateway")
			delete(annotations, key)
		case strings.Contains(key, "router.openshift.io/") || key == generatedHost:
			im.drop(route, annotations, annotationPath, "only OpenShift's router reads it", key)
		}
	}
	return objects, nil
}

// hostOf is empty if none is known.
func (im *importer) hostOf(route Object) string {
	spec, namespace := route.at("spec"), cmp.Or(im.Namespace, route.namespace())
	host, label := spec.text("host"), cmp.Or(spec.text("subdomain"), strings.ReplaceAll(route.name(), ".", "-")+"-"+namespace)
	const everyHost = "; without a host, it answers for every one"
	switch madeUp := host == "" || route.at("metadata", "annotations").text(generatedHost) == "true"; {
	case !madeUp:
	case im.Domain == "" && host != "":
		im.supply(NeedsHost, route, "spec.host", "%s is in the old cluster's domain; --domain names the new one", host)
	case im.Domain == "":
		im.supply(NeedsHost, route, "spec.host", "OpenShift would have made up a host name"+everyHost)
	case strings.HasSuffix(label, "-"):
		im.supply(NeedsNamespace, route, "spec.host", "the host name has the namespace in it, so give -n"+everyHost)
	case spec.text("subdomain") == "" && len(label) > utilvalidation.DNS1123LabelMaxLength:
		im.supply(NeedsHost, route, "spec.host", "%s is too long for a part of a host name"+everyHost, label)
	default:
		host = label + "." + im.Domain
		im.add(Changed, route, "spec.host", "it is now %s", host)
	}
	if _, domain, found := strings.Cut(host, "."); found && spec.text("wildcardPolicy") == "Subdomain" {
		return "*." + domain
	}
	return host
}

// servicePort finds the Service's port for a Route's target port: a Route names a port of the pods, and an Ingress one of the Service.
func (im *importer) servicePort(route Object, name string) any {
	wanted := route.at("spec", "port")["targetPort"]
	if number, err := strconv.ParseInt(fmt.Sprint(wanted), 10, 32); err == nil {
		wanted = number
	}
	service, _ := im.find(route, "Service", route.namespace(), name)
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

// certificateOf returns the name of the Secret with the Route's own certificate, or "", and that Secret if it is new.
func (im *importer) certificateOf(route Object) (name string, secrets []Object) {
	old := route.at("spec", "tls")
	if old.text("certificate") == "" || old.text("key") == "" {
		return old.at("externalCertificate").text("name"), nil
	}
	secret := route.derived(fields{"apiVersion": "v1", "kind": "Secret", "type": string(corev1.SecretTypeTLS), "stringData": map[string]any{
		corev1.TLSCertKey:       strings.TrimSpace(strings.TrimSpace(old.text("certificate"))+"\n"+old.text("caCertificate")) + "\n",
		corev1.TLSPrivateKeyKey: old.text("key"),
	}})
	secret.fields["metadata"] = siblingMetadata(route, "-route-tls")
	im.add(Changed, route, "spec.tls", "its certificate and key are now in %s", secret)
	return secret.name(), []Object{secret}
}

// siblingMetadata is for a second object that is made from a Route. It has the labels, so that the two are deleted together.
func siblingMetadata(route Object, suffix string) map[string]any {
	metadata := fields{"name": route.name() + suffix}
	for _, key := range []string{"namespace", "labels"} {
		if value := route.at("metadata")[key]; value != nil {
			metadata[key] = runtime.DeepCopyJSONValue(value)
		}
	}
	return metadata
}

func terminationOf(route Object) string {
	return strings.ToLower(route.at("spec", "tls").text("termination"))
}

// plainHTTPOf is what a Route does with a request without TLS: allow, redirect or none.
func plainHTTPOf(route Object) string {
	if terminationOf(route) == "" {
		return "allow"
	}
	return cmp.Or(strings.ToLower(route.at("spec", "tls").text("insecureEdgeTerminationPolicy")), "none")
}
