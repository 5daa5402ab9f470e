package migrate

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	routev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/route/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/route"
)

// convertRoute returns what stands for a Route, after the Secret of its certificate if it has one.
func (im *importer) convertRoute(o Object) (objects []Object, _ error) {
	if im.KeepRoutes {
		im.setVersion(o, routev1.SchemeGroupVersion.String())
		return []Object{o}, nil
	}
	r, err := im.typedRoute(o)
	if err != nil || !im.chooseHost(o, r) {
		return nil, err
	}
	conversion := route.Convert(r, im.Routes, route.Surroundings{
		Service: func(name string) *corev1.Service { return im.service(o, name) }, Partial: true,
		Siblings: slices.DeleteFunc(slices.Clone(im.routes), func(other *routev1.Route) bool { return other.Name == r.Name }),
	})
	for _, finding := range conversion.Findings {
		im.report(o, finding)
		// Nobody reviews what `oc process` prints before it is applied.
		if im.inServer && finding.Reason == route.UnsupportedAllowList {
			conversion.Objects = conversion.ForCluster()
		}
	}
	if len(conversion.Objects) == 0 {
		im.add(LeftOut, o, "", "it cannot be converted")
	}
	maps.DeleteFunc(o.at("metadata", "annotations"), func(key string, _ any) bool { return route.IsRouterAnnotation(key) })
	for _, typed := range conversion.Objects {
		content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
		if err != nil {
			return nil, err
		}
		made := o.derived(content)
		delete(made.fields, "status")
		switch made.fields["metadata"] = siblingMetadata(o, typed.GetName()); {
		case route.KindOf(typed) == route.Secret:
			im.add(Changed, o, "spec.tls", "its certificate and key are now in %s", made)
		case route.KindOf(typed) == route.Ingress:
			made.fields["metadata"] = o.fields["metadata"]
			im.add(Changed, o, "", "it is now an Ingress, which needs an ingress controller")
		case typed.GetName() == o.name():
			made.fields["metadata"] = o.fields["metadata"]
			im.add(Changed, o, "", "it is now an HTTPRoute of the Gateway %s", im.Routes.Gateway.Name)
		}
		objects = append(objects, made)
	}
	return objects, nil
}

// typedRoute has the namespace that the Route is meant for, which may be unknown.
func (im *importer) typedRoute(o Object) (*routev1.Route, error) {
	o.fields["apiVersion"] = routev1.SchemeGroupVersion.String()
	// A parameter without a value leaves these blank.
	for _, backend := range append(o.at("spec").each("alternateBackends"), o.at("spec", "to")) {
		if backend["weight"] == "" {
			delete(backend, "weight")
		}
	}
	if o.at("spec", "port")["targetPort"] == "" || len(o.at("spec", "port")) == 0 {
		delete(o.at("spec"), "port")
	}
	r := &routev1.Route{}
	if err := cmp.Or(im.fitSchema(o), runtime.DefaultUnstructuredConverter.FromUnstructured(o.fields, r)); err != nil {
		return nil, err
	}
	r.Namespace = cmp.Or(im.Namespace, r.Namespace, im.appliedIn)
	route.SetDefaults(r)
	return r, nil
}

// noteRoutes remembers a Template's Routes, of which one may serve the path that another limits to an allow-list.
func (im *importer) noteRoutes(objects []Object) {
	quiet := *im
	quiet.notes = nil
	for _, o := range objects {
		if !o.is("Route") {
			continue
		}
		o = o.derived(runtime.DeepCopyJSON(o.fields))
		if r, err := quiet.typedRoute(o); err == nil && quiet.chooseHost(o, r) {
			im.routes = append(im.routes, r)
		}
	}
}

// chooseHost replaces a host that the old cluster has generated. It reports false if the Route has to be left out.
func (im *importer) chooseHost(o Object, r *routev1.Route) bool {
	switch generated := r.Spec.Host == "" || r.Annotations[route.GeneratedHostAnnotation] == "true"; {
	case !generated:
	case im.Routes.Domain == "" && r.Spec.Host != "":
		im.supply(NeedsHost, o, "spec.host", "%s is in the old cluster's domain; %s names the new one", r.Spec.Host, im.setting("--domain", string(route.DomainSetting)))
	case im.Routes.Domain == "":
	case r.Namespace == "" && r.Spec.Subdomain == "":
		im.supply(NeedsNamespace, o, "spec.host", "the host name has the namespace in it, so give -n; until then the Route is left out")
		return false
	default:
		if r.Spec.Host = route.GeneratedHost(r, im.Routes.Domain); r.Spec.Host != "" {
			im.add(Changed, o, "spec.host", "it is now %s", r.Spec.Host)
		}
	}
	return true
}

// service returns the input's Service of this name, with only its type and ports.
func (im *importer) service(near Object, name string) *corev1.Service {
	found, known := im.find(near, "Service", near.namespace(), name)
	if !known {
		return nil
	}
	service := &corev1.Service{Spec: corev1.ServiceSpec{Type: corev1.ServiceType(found.at("spec").text("type"))}}
	for _, written := range found.at("spec").each("ports") {
		// A port of the wrong type is reported when the Service itself is converted.
		var port corev1.ServicePort
		if runtime.DefaultUnstructuredConverter.FromUnstructured(written, &port) == nil {
			service.Spec.Ports = append(service.Spec.Ports, port)
		}
	}
	return service
}

var (
	findingCauses = map[route.Reason]Cause{
		route.NoHost: NeedsHost, route.OtherCertificate: NeedsTLS, route.UnsupportedTLS: NeedsTLS,
		route.MissingBackend: NeedsRouting, route.UnsupportedSplit: NeedsRouting, route.UnsupportedRewrite: NeedsRouting,
		route.UnsupportedProtection: NeedsProtection, route.UnsupportedAllowList: NeedsProtection,
	}
	settingFlags = map[route.Setting]string{route.DomainSetting: "--domain", route.GatewaySetting: "--gateway"}
)

func (im *importer) report(o Object, finding route.Finding) {
	message := finding.Message
	if finding.Remedy != "" {
		message += "; that needs " + im.setting(settingFlags[finding.Remedy], string(finding.Remedy))
	}
	switch finding.Reason {
	case route.Ignored:
		im.add(LeftOut, o, finding.Field, "%s", message)
	case route.Caution:
		im.add(Warning, o, finding.Field, "%s", message)
	default:
		im.supply(findingCauses[finding.Reason], o, finding.Field, "%s", message)
	}
}

// siblingMetadata is for a second object that is made from a Route. It has the labels, so that the two are deleted together.
func siblingMetadata(o Object, name string) map[string]any {
	metadata := fields{"name": name}
	for _, key := range []string{"namespace", "labels"} {
		if value := o.at("metadata")[key]; value != nil {
			metadata[key] = runtime.DeepCopyJSONValue(value)
		}
	}
	return metadata
}
