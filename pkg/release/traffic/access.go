package traffic

import (
	"slices"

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

// Allows reports whether this route is listed.
func (a Access) Allows(kind Kind, name string) bool {
	return slices.ContainsFunc(a[kind.Info().Kind], func(allowed string) bool { return allowed == name || allowed == AllRoutes })
}
