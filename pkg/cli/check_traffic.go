package cli

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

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
	kind := plan.Router.Info()
	switch route, err := i.fetchRoute(ctx, kind, plan.Route); {
	case apierror.IsUnserved(err):
		i.found("traffic", problem, "the plan names the %s %s, and this cluster does not serve %s", kind.Kind, plan.Route, kind.API)
	case apierrors.IsNotFound(err):
		i.found("traffic", problem, "the %s %s does not exist", kind.Kind, plan.Route)
	case err != nil:
		i.found("traffic", doubt, "the %s %s cannot be checked: %v", kind.Kind, plan.Route, err)
	case route.GetLabels()[traffic.ConfigLabel] != "":
		// A rollout steers it, and has checked it.
	default:
		if err := plan.Router.Check(traffic.Split{Namespace: i.Namespace, Service: plan.Service}, plan.Route, traffic.FieldOf(plan.Router, route)); err != nil {
			i.found("traffic", problem, "%v", err)
		}
	}
}

func (i *inspection) fetchRoute(ctx context.Context, kind traffic.Info, name string) (*unstructured.Unstructured, error) {
	if manifest := i.findBeside(kind.Kind, name); manifest != nil {
		return &unstructured.Unstructured{Object: manifest.Object}, nil
	}
	result := i.kube.CoreV1().RESTClient().Get().AbsPath("/apis", kind.Resource.Group, kind.Resource.Version).
		Namespace(i.Namespace).Resource(kind.Resource.Resource).Name(name).SetHeader("Accept", runtime.ContentTypeJSON).Do(ctx)
	if err := result.Error(); err != nil {
		return nil, err
	}
	body, _ := result.Raw()
	route := &unstructured.Unstructured{}
	return route, route.UnmarshalJSON(body)
}
