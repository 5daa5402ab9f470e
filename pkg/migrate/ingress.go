package migrate

import (
	"strings"

	networkingv1 "k8s.io/api/networking/v1"
)

// setIngressClass is for the input's own Ingresses that were left to OpenShift's router.
func (im *importer) setIngressClass(o Object) {
	class := o.at("spec").text("ingressClassName")
	unclassed := class == "" && !o.at("metadata", "annotations").has("kubernetes.io/ingress.class") && !o.charted
	switch {
	case o.kind() != "Ingress" || o.group() != networkingv1.GroupName:
	case im.Routes.IngressClass != "" && (unclassed || strings.HasPrefix(class, "openshift-")):
		o.ensure("spec")["ingressClassName"] = im.Routes.IngressClass
		im.add(Changed, o, "spec.ingressClassName", "it is now %s", im.Routes.IngressClass)
	case strings.HasPrefix(class, "openshift-"):
		im.supply(NeedsRouting, o, "spec.ingressClassName", "it is the class of OpenShift's router; %s names yours", im.setting("--ingress-class", "routes.ingressClass"))
	}
}
