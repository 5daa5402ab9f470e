package deploymentconfig

import (
	"cmp"
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metainternalversion "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	genericrequest "k8s.io/apiserver/pkg/endpoints/request"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps"
	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/apis/optional"
	routev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/route/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/release"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/traffic"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// reviewPlan checks a new or changed release plan. Its author must be allowed to update the Service and route that it names,
// because the server changes them with its own permissions. No other config may already steer them.
func (s *Storage) reviewPlan(ctx context.Context, config, old *appsv1.DeploymentConfig) error {
	plan, _ := release.Of(config) // Validation refuses a bad one.
	unchanged := config.Annotations[extension.ReleaseAnnotation] == old.Annotations[extension.ReleaseAnnotation]
	if plan.Service != "" && !unchanged {
		if allowed, err := s.may(ctx, "update", corev1.Resource("services"), "", plan.Service); !allowed {
			return cmp.Or(err, mayNotUpdate(ctx, config, "services", plan.Service))
		}
		if err := s.refuseRival(ctx, config, plan); err != nil {
			return err
		}
	}
	return s.noteRouteAccess(ctx, config, old, plan, unchanged)
}

func (s *Storage) refuseRival(ctx context.Context, config *appsv1.DeploymentConfig, plan *release.Plan) error {
	steers := func(plan *release.Plan) bool { return plan.SteersTraffic() || plan.Route != "" }
	if !steers(plan) {
		return nil
	}
	list, err := s.Store.List(ctx, &metainternalversion.ListOptions{})
	if err != nil {
		return err
	}
	for _, stored := range list.(*apps.DeploymentConfigList).Items {
		switch other, _ := release.Of(asV1(&stored)); {
		case stored.Name == config.Name || stored.DeletionTimestamp != nil || !steers(other):
		case other.Service == plan.Service:
			return stateError(config.Name, release.Path.Child("service"), "the config %s already steers the Service %s", stored.Name, plan.Service)
		case other.Route == plan.Route && plan.Route != "":
			return stateError(config.Name, release.Path.Child("route"), "the config %s already steers the route %s", stored.Name, plan.Route)
		}
	}
	return nil
}

// noteRouteAccess overrules what the user sent in the annotation. A plan that release 0.2.0 stored gets it with the next change of the template.
func (s *Storage) noteRouteAccess(ctx context.Context, config, old *appsv1.DeploymentConfig, plan *release.Plan, unchanged bool) error {
	delete(config.Annotations, extension.RouteAccessAnnotation)
	stored, reviewed := old.Annotations[extension.RouteAccessAnnotation]
	if unchanged && reviewed {
		metav1.SetMetaDataAnnotation(&config.ObjectMeta, extension.RouteAccessAnnotation, stored)
	}
	if plan.Route == "" || unchanged && (reviewed || revision.SameTemplate(config, old)) {
		return nil
	}
	access, mayUpdateNamed := traffic.Access{}, false
	resources := map[string]schema.GroupVersionResource{traffic.RouteKind: routev1.SchemeGroupVersion.WithResource(optional.Routes.Resource.Resource)}
	for _, router := range traffic.Routers {
		resources[router.Info().Kind] = router.Info().Resource
	}
	for kind, resource := range resources {
		names, err := s.updatableRoutes(ctx, resource, plan.Route)
		if err != nil {
			return err
		}
		access[kind] = names
		mayUpdateNamed = mayUpdateNamed || access.Allows(kind, plan.Route)
	}
	switch {
	case mayUpdateNamed:
		config.Annotations[extension.RouteAccessAnnotation] = string(traffic.Encode(access))
	case !unchanged:
		return mayNotUpdate(ctx, config, traffic.HTTPRoute.Info().Resource.GroupResource().String(), plan.Route)
	}
	return nil
}

// maxReviewedRoutes bounds the access reviews for an author who may update only some routes of a kind.
const maxReviewedRoutes = 100

func (s *Storage) updatableRoutes(ctx context.Context, resource schema.GroupVersionResource, named string) ([]string, error) {
	if all, err := s.may(ctx, "update", resource.GroupResource(), "", ""); all || err != nil {
		return []string{traffic.AllRoutes}, err
	}
	candidates := sets.New(named)
	switch list, err := s.host.Metadata.Resource(resource).Namespace(genericrequest.NamespaceValue(ctx)).List(ctx, metav1.ListOptions{Limit: maxReviewedRoutes}); {
	case apierrors.IsNotFound(err), apierrors.IsForbidden(err):
	case err != nil:
		return nil, err
	default:
		for _, route := range list.Items {
			candidates.Insert(route.Name)
		}
	}
	names := []string{}
	for _, name := range sets.List(candidates) {
		allowed, err := s.may(ctx, "update", resource.GroupResource(), "", name)
		if err != nil {
			return nil, err
		}
		if allowed {
			names = append(names, name)
		}
	}
	return names, nil
}

func mayNotUpdate(ctx context.Context, config *appsv1.DeploymentConfig, resource, name string) error {
	return apierrors.NewForbidden(configResource, config.Name, fmt.Errorf("its release plan names %s %q, which %s may not update", resource, name, userName(ctx)))
}
