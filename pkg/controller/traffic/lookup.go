package traffic

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
	strictjson "sigs.k8s.io/json"

	"github.com/dc-apiserver/dc-apiserver/pkg/apierror"
	"github.com/dc-apiserver/dc-apiserver/pkg/release"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/traffic"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// service reads the user's Service, which must select this revision's pods when it is not steered.
func (p *pass) service(ctx context.Context, r *revision.Revision) (*borrowed, *corev1.Service, error) {
	current, _ := release.Of(p.Config)
	b, err := p.get(ctx, Object{Service, p.plan.Service}, current.Service)
	if err != nil {
		return nil, nil, err
	}
	live := &corev1.Service{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(b.Object, live); err != nil {
		return nil, nil, err
	}
	unsteered := *live
	unsteered.Spec.Selector = decode[traffic.Selector](b.original())
	if err := traffic.CheckService(&unsteered, ptr.Deref(r.Spec.Template, corev1.PodTemplateSpec{}).Labels, r.Name); err != nil {
		return nil, nil, problem("%v", err)
	}
	return b, live, nil
}

// route reads the plan's route, or returns nil if it names none.
func (p *pass) route(ctx context.Context) (*borrowed, error) {
	if p.plan.Route == "" {
		return nil, nil
	}
	current, _ := release.Of(p.Config)
	b, err := p.get(ctx, Object{Route, p.plan.Route}, current.Route)
	if err != nil {
		return nil, err
	}
	var rules traffic.Rules
	if unknown, err := strictjson.UnmarshalStrict(b.original(), &rules); err != nil || len(unknown) > 0 {
		return nil, problem("the rules of the %s would lose what this release does not know: %v", b, errors.Join(append(unknown, err)...))
	}
	if err := p.split().Check(b.GetName(), rules); err != nil {
		return nil, problem("%v", err)
	}
	return b, nil
}

// get refuses an object that the config's own plan, whose author's rights were reviewed, does not name.
// A revision's copy of the plan can be edited by those who have no such rights.
func (p *pass) get(ctx context.Context, object Object, reviewed string) (*borrowed, error) {
	if object.Name == "" {
		return nil, problem("the release plan of %s names no %s", p.canary.Name, object.Kind)
	}
	found, err := p.cluster.Get(ctx, p.Config.Namespace, object)
	switch {
	case object.Kind == Route && apierror.IsUnserved(err):
		return nil, problem("the plan names the %s, and this cluster does not serve Gateway API (%s)", object, traffic.Routes.GroupVersion())
	case apierrors.IsNotFound(err):
		return nil, problem("the %s does not exist", object)
	case err != nil:
		return nil, err
	}
	switch b := borrow(found); {
	case b.record.Config == p.Config.Name:
		return b, nil
	case object.Name != reviewed:
		return nil, problem("the config's release plan no longer names the %s", object)
	case b.record.Config != "" && p.answer.Steers():
		return nil, problem("the config %s steers the %s", b.record.Config, object)
	default:
		return b, nil
	}
}
