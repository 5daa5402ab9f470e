package traffic

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/dc-apiserver/dc-apiserver/pkg/apierror"
	"github.com/dc-apiserver/dc-apiserver/pkg/release"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/traffic"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// service reads the user's Service, which must select this revision's pods when it is not steered.
func (p *pass) service(ctx context.Context, r *revision.Revision) (*userObject, *corev1.Service, error) {
	current, _ := release.Of(p.Config)
	u, err := p.get(ctx, serviceNamed(p.plan.Service), serviceNamed(current.Service))
	if err != nil {
		return nil, nil, err
	}
	live := &corev1.Service{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, live); err != nil {
		return nil, nil, err
	}
	unsteered := *live
	unsteered.Spec.Selector = traffic.Decode[traffic.Selector](u.original())
	if err := traffic.CheckService(&unsteered, ptr.Deref(r.Spec.Template, corev1.PodTemplateSpec{}).Labels, r.Name); err != nil {
		return nil, nil, waitFor("%v", err)
	}
	return u, live, nil
}

// route reads the plan's route, or returns nil if it names none.
func (p *pass) route(ctx context.Context) (*userObject, error) {
	if p.plan.Route == "" {
		return nil, nil
	}
	current, _ := release.Of(p.Config)
	u, err := p.get(ctx, routeOf(p.plan), routeOf(current))
	if err != nil {
		return nil, err
	}
	if err := p.plan.Router.Check(p.split(), u.GetName(), u.original()); err != nil {
		return nil, waitFor("%v", err)
	}
	return u, nil
}

// get reads an object, but only if the config's current plan names it. The rights of that plan's author were reviewed,
// whereas anyone who may update the revision can edit its copy of the plan.
func (p *pass) get(ctx context.Context, object, reviewed Object) (*userObject, error) {
	if object.Name == "" {
		return nil, waitFor("the release plan of %s names no %s", p.canary.Name, object.Kind.Info().Kind)
	}
	found, err := p.cluster.Get(ctx, p.Config.Namespace, object)
	switch info := object.Kind.Info(); {
	case info.API != "" && apierror.IsUnserved(err):
		return nil, waitFor("the plan names the %s, and this cluster does not serve %s (%s)", object, info.API, info.Resource.GroupVersion())
	case apierrors.IsNotFound(err):
		return nil, waitFor("the %s does not exist", object)
	case err != nil:
		return nil, err
	}
	switch u := asUserObject(found); {
	case u.record.Config == p.Config.Name:
		return u, nil
	case object != reviewed:
		return nil, waitFor("the config's release plan no longer names the %s", object)
	case u.record.Config != "" && p.answer.Steers():
		return nil, waitFor("the config %s steers the %s", u.record.Config, object)
	default:
		return u, nil
	}
}
