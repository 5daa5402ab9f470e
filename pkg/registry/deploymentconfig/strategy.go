package deploymentconfig

import (
	"context"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/warning"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/dc-apiserver/dc-apiserver/pkg/apierror"
	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/registry/base"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/history"
	"github.com/dc-apiserver/dc-apiserver/pkg/restore"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/trigger"
	"github.com/dc-apiserver/dc-apiserver/pkg/validation"
)

// strategy applies to users' requests to create, update and delete a config.
type strategy struct {
	base.Strategy
	host Host
}

var _ rest.CreateUpdateResetFieldsStrategy = strategy{}

func (strategy) GetResetFields() map[fieldpath.APIVersion]*fieldpath.Set {
	return base.ResetFields(appsv1.SchemeGroupVersion, "status")
}

func (s strategy) PrepareForCreate(ctx context.Context, object runtime.Object) {
	edit(object, func(config *appsv1.DeploymentConfig) {
		// The body may have lacked the namespace when it was defaulted.
		appsv1.SetDefaults_DeploymentConfig(config)
		config.Generation, config.Status = 1, appsv1.DeploymentConfigStatus{}
		before := &appsv1.DeploymentConfig{}
		if restore.Recognized(config) {
			restore.Begin(config, time.Now())
			// A restored config keeps its triggers' images, but not its reload digests, which depend on its old UID.
			before = config.DeepCopy()
			delete(before.Annotations, extension.ReloadStateAnnotation)
		}
		keepTriggerState(config, before)
		noteChange(ctx, config, &appsv1.DeploymentConfig{}, false)
		history.Reset(config)
		s.host.noteForPolicies(ctx, config, &appsv1.DeploymentConfig{})
	})
}

// keepTriggerState overrules a user's changes to the state of triggers, which only the server writes.
func keepTriggerState(config, old *appsv1.DeploymentConfig) (warnings []string) {
	trigger.KeepReloadState(config, old)
	trigger.ForgetResumed(config)
	return trigger.KeepImages(config, old)
}

func (s strategy) PrepareForUpdate(ctx context.Context, object, stored runtime.Object) {
	old := asV1(stored)
	edit(object, func(config *appsv1.DeploymentConfig) {
		trigger.KeepKinds(config, old)
		appsv1.SetDefaults_DeploymentConfig(config)
		differed := specChanged(config, old)
		for _, overruled := range keepTriggerState(config, old) {
			warning.AddWarning(ctx, "", overruled)
		}
		raised := raisesVersion(config, old)
		noteChange(ctx, config, old, raised)
		history.Keep(config, old)
		s.host.noteForPolicies(ctx, config, old)
		// Every change was overruled, so take back the writer's ownership of those fields. It would cause conflicts later.
		if differed && !specChanged(config, old) && maps.Equal(config.Labels, old.Labels) && maps.Equal(config.Annotations, old.Annotations) && !applied(config, old) {
			config.ManagedFields = old.ManagedFields
		}
		config.Status = *old.Status.DeepCopy()
		if raised {
			restore.End(config)
			config.Status.LatestVersion++
			config.Status.Details = revision.Because(appsv1.DeploymentTriggerManual, revision.ReasonManualChange)
		}
		if raised || specChanged(config, old) {
			config.Generation++
		}
	})
}

// raisesVersion reports whether an update starts a rollout as `oc rollout undo` does, by raising latestVersion by one.
func raisesVersion(config, old *appsv1.DeploymentConfig) bool {
	return config.Status.LatestVersion == old.Status.LatestVersion+1
}

// applied reports whether the update is a server-side apply, which renews its manager's entry.
func applied(config, old *appsv1.DeploymentConfig) bool {
	return slices.ContainsFunc(config.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Operation == metav1.ManagedFieldsOperationApply && !slices.ContainsFunc(old.ManagedFields, func(before metav1.ManagedFieldsEntry) bool {
			return before.Manager == entry.Manager && before.Operation == entry.Operation && before.Time.Equal(entry.Time)
		})
	})
}

func specChanged(config, old *appsv1.DeploymentConfig) bool {
	return !equality.Semantic.DeepEqual(config.Spec, old.Spec)
}

func (s strategy) Validate(ctx context.Context, object runtime.Object) field.ErrorList {
	return s.validate(ctx, asV1(object), &appsv1.DeploymentConfig{})
}

func (s strategy) ValidateUpdate(ctx context.Context, object, stored runtime.Object) field.ErrorList {
	config, old := asV1(object), asV1(stored)
	// A stricter rule in a later release must not keep a finalizer from being removed.
	if !specChanged(config, old) && maps.Equal(config.Annotations, old.Annotations) && maps.Equal(config.Labels, old.Labels) {
		return checkSize(config, old)
	}
	return s.validate(ctx, config, old)
}

func (s strategy) validate(ctx context.Context, config, old *appsv1.DeploymentConfig) field.ErrorList {
	if tooLarge := slices.Concat(checkSize(config, old), checkTriggerCount(config, old)); len(tooLarge) > 0 {
		return tooLarge
	}
	errs := validation.Config(config)
	if config.Spec.Template == nil || len(errs) > apierror.MaxErrors {
		return apierror.First(errs)
	}
	reported := sets.New[string]()
	for _, known := range errs {
		reported.Insert(known.Field)
	}
	for _, found := range s.host.check(ctx, config, old) {
		if !reported.Has(found.Field) {
			reported.Insert(found.Field)
			errs = append(errs, found)
		}
	}
	return apierror.First(errs)
}

func (s strategy) WarningsOnCreate(ctx context.Context, object runtime.Object) []string {
	return s.warnings(ctx, asV1(object), &appsv1.DeploymentConfig{})
}

func (s strategy) WarningsOnUpdate(ctx context.Context, object, stored runtime.Object) []string {
	return s.warnings(ctx, asV1(object), asV1(stored))
}

func (s strategy) warnings(ctx context.Context, config, old *appsv1.DeploymentConfig) []string {
	return slices.Concat(validation.Warnings(config), s.host.claimWarnings(ctx, config, old), s.host.policyWarnings(ctx, config, old))
}

// serverStrategy is for edits that the server makes itself and has already checked.
type serverStrategy struct{ strategy }

func (serverStrategy) PrepareForUpdate(_ context.Context, object, stored runtime.Object) {
	old := asV1(stored)
	edit(object, func(config *appsv1.DeploymentConfig) {
		if specChanged(config, old) || config.Status.LatestVersion != old.Status.LatestVersion {
			config.Generation++
		}
	})
}

func (serverStrategy) ValidateUpdate(context.Context, runtime.Object, runtime.Object) field.ErrorList {
	return nil
}

func (serverStrategy) WarningsOnUpdate(context.Context, runtime.Object, runtime.Object) []string {
	return nil
}
