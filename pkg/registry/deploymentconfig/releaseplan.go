package deploymentconfig

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metainternalversion "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps"
	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/release"
)

// reviewPlan checks a new or changed release plan. Its author must be allowed to update the Service and route that it names,
// because the server changes them with its own permissions. No other config may already steer them.
func (s *Storage) reviewPlan(ctx context.Context, config, old *appsv1.DeploymentConfig) error {
	plan, _ := release.Of(config) // Validation refuses a bad one.
	if plan.Service == "" || config.Annotations[extension.ReleaseAnnotation] == old.Annotations[extension.ReleaseAnnotation] {
		return nil
	}
	if err := s.mayUpdate(ctx, config, corev1.Resource("services"), plan.Service); err != nil {
		return err
	}
	if plan.Route != "" {
		if err := s.mayUpdate(ctx, config, plan.Router.Info().Resource.GroupResource(), plan.Route); err != nil {
			return err
		}
	}
	if !plan.SteersTraffic() {
		return nil
	}
	list, err := s.Store.List(ctx, &metainternalversion.ListOptions{})
	if err != nil {
		return err
	}
	for _, stored := range list.(*apps.DeploymentConfigList).Items {
		switch other, _ := release.Of(asV1(&stored)); {
		case stored.Name == config.Name || stored.DeletionTimestamp != nil || !other.SteersTraffic():
		case other.Service == plan.Service:
			return stateError(config.Name, release.Path.Child("service"), "the config %s already steers the Service %s", stored.Name, plan.Service)
		case other.Route == plan.Route && other.Router == plan.Router && plan.Route != "":
			route := plan.Router.Info()
			return stateError(config.Name, release.Path.Child(route.PlanKey), "the config %s already steers the %s %s", stored.Name, route.Kind, plan.Route)
		}
	}
	return nil
}

func (s *Storage) mayUpdate(ctx context.Context, config *appsv1.DeploymentConfig, resource schema.GroupResource, name string) error {
	if allowed, err := s.may(ctx, "update", resource, "", name); allowed || err != nil {
		return err
	}
	return apierrors.NewForbidden(configResource, config.Name, fmt.Errorf("its release plan names %s %q, which %s may not update", resource, name, userName(ctx)))
}
