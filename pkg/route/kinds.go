package route

import (
	"crypto/sha256"
	"fmt"
	networkingv1 "k8s.io/api/networking/v1"
	"slices"

	corev1 "k8s.io/api/core/v1"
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

// Claim marks an object as made for a Route. An owner reference would not do: if the server's store were lost or the API
// turned off, the garbage collector would take the site down. Nor does it get the Route's labels, by which a GitOps tool would prune it.
func Claim(object metav1.Object, routeName string) {
	object.SetLabels(labels.Merge(object.GetLabels(), Selector(routeName)))
	object.SetAnnotations(labels.Merge(object.GetAnnotations(), labels.Set{extension.RouteLabel: routeName}))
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
