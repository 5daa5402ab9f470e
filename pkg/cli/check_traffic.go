package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"github.com/dc-apiserver/dc-apiserver/pkg/apierror"
	routev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/route/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/release"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/traffic"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/route"
)

// traffic checks the Service and the route that the release plan names.
func (i *inspection) traffic(ctx context.Context) {
	plan, _ := release.Of(i.config)
	service := &corev1.Service{}
	if plan.Service != "" && i.fetch(ctx, "Service", plan.Service, problem, service) {
		if service.Labels[traffic.ConfigLabel] != "" {
			service.Spec.Selector = traffic.Unpin(service.Spec.Selector, i.Name)
		}
		podLabels := labels.Merge(i.config.Spec.Template.Labels, labels.Set{revision.PodConfigLabel: i.Name})
		delete(podLabels, revision.PodRevisionLabel)
		if err := traffic.CheckService(service, podLabels, i.Name); err != nil {
			i.found("traffic", problem, "%v", err)
		}
	}
	if plan.Route != "" {
		i.route(ctx, plan)
	}
}

// route looks for the plan's route in every kind. Routes of different kinds may have the same name.
func (i *inspection) route(ctx context.Context, plan *release.Plan) {
	split := traffic.Split{Namespace: i.Namespace, Service: plan.Service, Header: plan.Header}
	var (
		served, found bool
		unrelated     error
	)
	for _, router := range traffic.Routers {
		object, err := i.fetchRoute(ctx, router.Info(), plan.Route)
		served = served || !apierror.IsUnserved(err)
		switch {
		case apierrors.IsNotFound(err):
		case err != nil:
			found = true
			i.found("traffic", doubt, "the %s %s cannot be checked: %v", router.Info().Kind, plan.Route, err)
		case object.GetLabels()[traffic.ConfigLabel] != "":
			found = true // A rollout steers it, and has checked it.
		default:
			rules := traffic.FieldOf(router, object)
			if err := router.Check(split, plan.Route, rules); !router.LeadsTo(split, rules) {
				unrelated = err
			} else if found = true; err != nil {
				i.found("traffic", problem, "%v", err)
			} else if err := router.Accepted(object); err != nil && object.GetUID() != "" {
				i.found("traffic", doubt, "the rollout will wait: %v", err)
			}
		}
		i.otherRoutes(ctx, router, split, plan.Route)
	}
	switch manifest := i.findBeside(traffic.RouteKind, plan.Route); {
	case found:
	case manifest != nil && served:
		i.routeManifest(manifest.Object, plan)
	case !served:
		i.found("traffic", problem, "the plan names the route %s, and this cluster does not serve %s", plan.Route, traffic.HTTPRoute.Info().API)
	default:
		i.found("traffic", problem, "%v", cmp.Or(unrelated, traffic.Missing(plan.Route)))
	}
}

// otherRoutes checks the routes that lead to the Service without being named. It is silent if the user may not list them.
func (i *inspection) otherRoutes(ctx context.Context, router traffic.Router, split traffic.Split, named string) {
	var list unstructured.UnstructuredList
	if body, err := i.routesOf(router.Info()).DoRaw(ctx); err != nil || list.UnmarshalJSON(body) != nil {
		return
	}
	for _, object := range list.Items {
		rules := traffic.FieldOf(router, &object)
		if object.GetName() == named || object.GetLabels()[traffic.ConfigLabel] != "" || !router.LeadsTo(split, rules) {
			continue
		}
		if err := router.Check(split, object.GetName(), rules); err != nil {
			i.found("traffic", doubt, "the new revision will get no share of a route: %v", err)
		}
	}
}

func (i *inspection) routesOf(kind traffic.Info) *rest.Request {
	return i.kube.CoreV1().RESTClient().Get().AbsPath("/apis", kind.Resource.Group, kind.Resource.Version).
		Namespace(i.Namespace).Resource(kind.Resource.Resource).SetHeader("Accept", runtime.ContentTypeJSON)
}

func (i *inspection) fetchRoute(ctx context.Context, kind traffic.Info, name string) (*unstructured.Unstructured, error) {
	if manifest := i.findBeside(kind.Kind, name); manifest != nil {
		return &unstructured.Unstructured{Object: manifest.Object}, nil
	}
	result := i.routesOf(kind).Name(name).Do(ctx)
	if err := result.Error(); err != nil {
		return nil, err
	}
	body, _ := result.Raw()
	object := &unstructured.Unstructured{}
	return object, object.UnmarshalJSON(body)
}

// routeManifest checks an OpenShift Route that has yet to be applied, and so has no HTTPRoute.
func (i *inspection) routeManifest(manifest map[string]any, plan *release.Plan) {
	var r routev1.Route
	switch err := runtime.DefaultUnstructuredConverter.FromUnstructured(manifest, &r); {
	case err != nil:
		i.found("traffic", doubt, "the Route %s cannot be checked: %v", plan.Route, err)
	case r.Spec.TLS != nil && strings.EqualFold(string(r.Spec.TLS.Termination), string(routev1.TLSTerminationPassthrough)):
		i.found("traffic", problem, "the Route %s passes TLS through, so its requests cannot be steered", plan.Route)
	case !slices.ContainsFunc(route.Targets(&r), func(target routev1.RouteTargetReference) bool { return target.Name == plan.Service }):
		i.found("traffic", problem, "the Route %s does not lead to the Service %s", plan.Route, plan.Service)
	}
}
