package route

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilvalidation "k8s.io/apimachinery/pkg/util/validation"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	routev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/route/v1"
)

// Kind is a kind of object that a Route can become.
type Kind struct {
	Name     string
	Resource schema.GroupVersionResource
}

// The kinds.
var (
	Secret           = Kind{"Secret", corev1.SchemeGroupVersion.WithResource("secrets")}
	ConfigMap        = Kind{"ConfigMap", corev1.SchemeGroupVersion.WithResource("configmaps")}
	Ingress          = Kind{"Ingress", networkingv1.SchemeGroupVersion.WithResource("ingresses")}
	HTTPRoute        = Kind{"HTTPRoute", GatewayAPI.WithResource("httproutes")}
	TLSRoute         = Kind{"TLSRoute", GatewayAPI.WithResource("tlsroutes")}
	BackendTLSPolicy = Kind{"BackendTLSPolicy", GatewayAPI.WithResource("backendtlspolicies")}
	// Kinds are in the order in which to delete their objects: first those that let requests in.
	Kinds = []Kind{Ingress, HTTPRoute, TLSRoute, BackendTLSPolicy, ConfigMap, Secret}
)

// GatewayAPI is the version of Gateway API that is used.
var GatewayAPI = schema.GroupVersion(gatewayv1.GroupVersion)

func (k Kind) typeMeta() metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: k.Resource.GroupVersion().String(), Kind: k.Name}
}

// KindOf takes an object of one of the Kinds.
func KindOf(object runtime.Object) Kind {
	return Kinds[slices.IndexFunc(Kinds, func(kind Kind) bool { return kind.Name == object.GetObjectKind().GroupVersionKind().Kind })]
}

// protectionsAnnotation has a digest of the protections that the Route asked for when the object was written.
const protectionsAnnotation = extension.Prefix + "route-protections"

// Claim marks an object as made for a Route. An owner reference would not do: if the server's store were lost or the API
// turned off, the garbage collector would take the site down. Nor does it get the Route's labels, by which a GitOps tool would prune it.
func Claim(object metav1.Object, r *routev1.Route) {
	annotations := labels.Merge(object.GetAnnotations(), labels.Set{extension.RouteLabel: r.Name, protectionsAnnotation: protectionsOf(r)})
	if protectionsOf(r) == "" {
		delete(annotations, protectionsAnnotation)
	}
	object.SetAnnotations(annotations)
	object.SetLabels(labels.Merge(object.GetLabels(), Selector(r.Name)))
}

// LacksProtections reports whether the Route asks for others than the object was made with. Such an object must not serve while it is out of date.
func LacksProtections(object metav1.Object, r *routev1.Route) bool {
	asked := protectionsOf(r)
	return asked != "" && asked != object.GetAnnotations()[protectionsAnnotation]
}

// protectionsOf is empty for a Route that asks for none.
func protectionsOf(r *routev1.Route) string {
	c := converter{route: r}
	guards := maps.Clone(r.Annotations)
	maps.DeleteFunc(guards, func(key, value string) bool { return !Protects(key, value) })
	if len(guards) == 0 && r.Spec.HTTPHeaders == nil && c.plainHTTP() == routev1.InsecureEdgeTerminationPolicyAllow && c.termination() != routev1.TLSTerminationReencrypt {
		return ""
	}
	headers, _ := json.Marshal(r.Spec.HTTPHeaders) // It has only strings.
	return shortHash(fmt.Sprint(guards, c.termination(), c.plainHTTP() == routev1.InsecureEdgeTerminationPolicyAllow, string(headers)))
}

// Selector finds the objects that were made for a Route.
func Selector(routeName string) labels.Set {
	if len(routeName) > utilvalidation.DNS1123LabelMaxLength {
		routeName = routeName[:40] + "_" + shortHash(routeName)
	}
	return labels.Set{extension.RouteLabel: routeName}
}

// MadeFor returns the name of the Route for which the object was made, or "".
func MadeFor(object metav1.Object) string { return object.GetAnnotations()[extension.RouteLabel] }

func shortHash(name string) string { return fmt.Sprintf("%.5x", sha256.Sum256([]byte(name))) }

// IsOwner reports whether the reference is to a Route. An object has one only while its Route is being deleted.
func IsOwner(owner metav1.OwnerReference) bool {
	return owner.APIVersion == routev1.SchemeGroupVersion.String() && owner.Kind == "Route"
}
