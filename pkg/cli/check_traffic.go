package cli

import (
	"context"
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/apierror"
	"github.com/dc-apiserver/dc-apiserver/pkg/release"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/traffic"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// traffic checks the Service and the route that the release plan names.
func (i *inspection) traffic(ctx context.Context) {
	plan, _ := release.Of(i.config)
	service := &corev1.Service{}
	if plan.Service != "" && i.fetch(ctx, "Service", plan.Service, problem, service) {
		if service.Labels[traffic.ConfigLabel] != "" {
			delete(service.Spec.Selector, revision.PodRevisionLabel) // A rollout has narrowed it.
		}
		podLabels := labels.Merge(i.config.Spec.Template.Labels, labels.Set{revision.PodConfigLabel: i.Name})
		delete(podLabels, revision.PodRevisionLabel)
		if err := traffic.CheckService(service, podLabels, i.Name); err != nil {
			i.found("traffic", problem, "%v", err)
		}
	}
	if plan.Route == "" {
		return
	}
	route := &gatewayv1.HTTPRoute{}
	switch err := i.fetchRoute(ctx, plan.Route, route); {
	case apierror.IsUnserved(err):
		i.found("traffic", problem, "the plan names the HTTPRoute %s, and this cluster does not serve Gateway API", plan.Route)
	case apierrors.IsNotFound(err):
		i.found("traffic", problem, "the HTTPRoute %s does not exist", plan.Route)
	case err != nil:
		i.found("traffic", doubt, "the HTTPRoute %s cannot be checked: %v", plan.Route, err)
	default:
		if route.Labels[traffic.ConfigLabel] != "" {
			return // A rollout steers it, and has checked it.
		}
		if err := (traffic.Split{Namespace: i.Namespace, Service: plan.Service}).Check(plan.Route, route.Spec.Rules); err != nil {
			i.found("traffic", problem, "%v", err)
		}
	}
}

func (i *inspection) fetchRoute(ctx context.Context, name string, into *gatewayv1.HTTPRoute) error {
	if manifest := i.findBeside("HTTPRoute", name); manifest != nil {
		return runtime.DefaultUnstructuredConverter.FromUnstructured(manifest.Object, into)
	}
	result := i.kube.CoreV1().RESTClient().Get().AbsPath("/apis", traffic.Routes.Group, traffic.Routes.Version).
		Namespace(i.Namespace).Resource(traffic.Routes.Resource).Name(name).SetHeader("Accept", runtime.ContentTypeJSON).Do(ctx)
	if err := result.Error(); err != nil {
		return err
	}
	body, _ := result.Raw()
	return json.Unmarshal(body, into)
}
