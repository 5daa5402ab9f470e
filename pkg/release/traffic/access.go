package traffic

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
)

// AllRoutes stands for every name in an Access.
const AllRoutes = "*"

// Access lists, by kind, the routes that the author of a config's plan may update. The server steers no others.
type Access map[string][]string

// AccessOf reads the config's annotation. Release 0.2.0 stored none, and reviewed only the HTTPRoute that the plan names.
func AccessOf(config *appsv1.DeploymentConfig, namedRoute string) Access {
	if text, stored := config.Annotations[extension.RouteAccessAnnotation]; stored {
		return Decode[Access]([]byte(text))
	}
	return Access{HTTPRoute.Info().Kind: {namedRoute}}
}

// RouteKind is the key for OpenShift's Routes. Whoever may update one may have the HTTPRoute steered that was made for it.
const RouteKind = "Route"

// Allows reports whether the route of this kind and name is listed.
func (a Access) Allows(kind, name string) bool {
	return slices.ContainsFunc(a[kind], func(allowed string) bool { return allowed == name || allowed == AllRoutes })
}

// AllowsObject is Allows for an object, or for the Route that it was made for.
func (a Access) AllowsObject(object *unstructured.Unstructured) bool {
	madeFor := object.GetAnnotations()[extension.RouteLabel]
	return a.Allows(object.GetKind(), object.GetName()) || madeFor != "" && a.Allows(RouteKind, madeFor)
}
