package route

import (
	"context"
	"crypto/tls"
	"maps"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/dc-apiserver/dc-apiserver/pkg/apierror"
	routev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/route/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/registry/base"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/route"
)

type strategy struct {
	base.Strategy
	settings route.Settings
}

func (strategy) GetResetFields() map[fieldpath.APIVersion]*fieldpath.Set {
	return base.ResetFields(routev1.SchemeGroupVersion, "status")
}

func (s strategy) PrepareForCreate(ctx context.Context, object runtime.Object) {
	s.PrepareForUpdate(ctx, object, &routev1.Route{})
}

func (s strategy) PrepareForUpdate(_ context.Context, object, stored runtime.Object) {
	next, old := object.(*routev1.Route), stored.(*routev1.Route)
	next.Status = old.Status
	route.SetDefaults(next)
	s.assignHost(next, old)
	if next.Generation = old.Generation; old.UID == "" || !equality.Semantic.DeepEqual(next.Spec, old.Spec) {
		next.Generation++
	}
}

// assignHost keeps or generates the host of a Route that names none. With a subdomain, the host shows only in the status.
func (s strategy) assignHost(next, old *routev1.Route) {
	generated := old.Annotations[route.GeneratedHostAnnotation] == "true"
	switch {
	case next.Spec.Host == "" && next.Spec.Subdomain != "":
		generated = false
	case next.Spec.Host == "" && old.Spec.Host == "":
		next.Spec.Host = route.GeneratedHost(next, s.settings.Domain)
		generated = next.Spec.Host != ""
	case next.Spec.Host == "" || next.Spec.Host == old.Spec.Host:
		next.Spec.Host = old.Spec.Host
	case old.UID == "":
		return // An export or a backup says itself where its host came from.
	default:
		generated = false
	}
	if delete(next.Annotations, route.GeneratedHostAnnotation); generated {
		metav1.SetMetaDataAnnotation(&next.ObjectMeta, route.GeneratedHostAnnotation, "true")
	}
}

func (strategy) Validate(_ context.Context, object runtime.Object) field.ErrorList {
	return apierror.First(route.Validate(object.(*routev1.Route)))
}

// ValidateUpdate keeps a renewal that went wrong from replacing a certificate that works.
func (s strategy) ValidateUpdate(ctx context.Context, object, stored runtime.Object) field.ErrorList {
	problems := s.Validate(ctx, object)
	if before := certificateOf(stored.(*routev1.Route)); before.key != "" && !before.mismatched() && certificateOf(object.(*routev1.Route)).mismatched() {
		return append(problems, field.Invalid(field.NewPath("spec", "tls"), field.OmitValueType{}, "certificate and key must be a matching pair in PEM"))
	}
	return problems
}

func (c certificate) mismatched() bool {
	_, err := tls.X509KeyPair([]byte(c.certificate), []byte(c.key))
	return c.certificate+c.key != "" && err != nil
}

// WarningsOnCreate has the findings that depend on neither the Services nor the Gateway. The condition Admitted has those that do.
func (s strategy) WarningsOnCreate(_ context.Context, object runtime.Object) (warnings []string) {
	r := object.(*routev1.Route)
	for _, finding := range route.Preview(r, s.settings) {
		if warning := revision.OneLine(finding.String()); finding.Reason.Blocks() {
			warnings = append(warnings, "the Route will not be served: "+warning)
		} else {
			warnings = append(warnings, warning)
		}
	}
	if certificateOf(r).mismatched() {
		warnings = append(warnings, "spec.tls: certificate and key are no matching pair in PEM, so they cannot be served")
	}
	return warnings
}

func (s strategy) WarningsOnUpdate(ctx context.Context, object, _ runtime.Object) []string {
	return s.WarningsOnCreate(ctx, object)
}

type statusStrategy struct{ strategy }

func (statusStrategy) GetResetFields() map[fieldpath.APIVersion]*fieldpath.Set {
	return base.ResetFields(routev1.SchemeGroupVersion, "spec")
}

// PrepareForUpdate also gives a host to a Route that was created before the server had a domain.
func (s statusStrategy) PrepareForUpdate(ctx context.Context, object, stored runtime.Object) {
	next, old := object.(*routev1.Route), stored.(*routev1.Route)
	status := next.Status
	old.Spec.DeepCopyInto(&next.Spec)
	next.Labels, next.Annotations, next.Finalizers, next.OwnerReferences = old.Labels, maps.Clone(old.Annotations), old.Finalizers, old.OwnerReferences
	s.strategy.PrepareForUpdate(ctx, next, old)
	next.Status = status
}

func (statusStrategy) WarningsOnUpdate(context.Context, runtime.Object, runtime.Object) []string {
	return nil
}
