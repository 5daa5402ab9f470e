// Package validation checks a config by the rules that need nothing but the object. They read the defaulted v1
// form, which is what the controllers act on. The host validates the rest of the pod template.
package validation

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
)

// MaxNameLength leaves room for "-9999" in a label value of 63 characters, where revisions' names go.
const MaxNameLength = 58

// Config checks a new config, or the new form of one.
func Config(config *appsv1.DeploymentConfig) field.ErrorList {
	metadata := field.NewPath("metadata")
	errs := apivalidation.ValidateObjectMeta(&config.ObjectMeta, true, apivalidation.NameIsDNSSubdomain, metadata)
	if len(config.Name) > MaxNameLength {
		errs = append(errs, field.Invalid(metadata.Child("name"), config.Name, fmt.Sprintf(
			"must be no more than %d characters, because the names of its revisions become label values", MaxNameLength)))
	}
	for _, key := range slices.Sorted(maps.Keys(config.Annotations)) {
		if err := extension.Check(key, config.Annotations[key]); err != nil {
			errs = append(errs, field.Invalid(metadata.Child("annotations").Key(key), config.Annotations[key], err.Error()))
		}
	}
	return slices.Concat(errs, validateRelease(config), validateHookSidecars(config, metadata.Child("annotations").Key(extension.HookSidecarsAnnotation)), validateSpec(&config.Spec, field.NewPath("spec")))
}

func validateHookSidecars(config *appsv1.DeploymentConfig, at *field.Path) field.ErrorList {
	var errs field.ErrorList
	names, _ := extension.ParseHookSidecars(config.Annotations[extension.HookSidecarsAnnotation]) // extension.Check reports a malformed list.
	for _, name := range names {
		isSidecar := func(c corev1.Container) bool {
			return c.Name == name && ptr.Deref(c.RestartPolicy, "") == corev1.ContainerRestartPolicyAlways
		}
		switch {
		case name == "lifecycle":
			errs = append(errs, field.Invalid(at, name, "a hook's own container has this name; rename the sidecar"))
		case config.Spec.Template != nil && !slices.ContainsFunc(config.Spec.Template.Spec.InitContainers, isSidecar):
			errs = append(errs, field.Invalid(at, name, "must name a native sidecar: an init container of the template with restartPolicy: Always"))
		}
	}
	return errs
}

// StatusUpdate checks that counts are not negative and that the two counters do not fall.
func StatusUpdate(status, old *appsv1.DeploymentConfigStatus) field.ErrorList {
	at := field.NewPath("status")
	return slices.Concat(
		atLeast(status.LatestVersion, old.LatestVersion, at.Child("latestVersion")),
		atLeast(status.ObservedGeneration, old.ObservedGeneration, at.Child("observedGeneration")),
		atLeast(status.Replicas, 0, at.Child("replicas")),
		atLeast(status.UpdatedReplicas, 0, at.Child("updatedReplicas")),
		atLeast(status.ReadyReplicas, 0, at.Child("readyReplicas")),
		atLeast(status.AvailableReplicas, 0, at.Child("availableReplicas")),
		atLeast(status.UnavailableReplicas, 0, at.Child("unavailableReplicas")),
	)
}

func validateSpec(config *appsv1.DeploymentConfigSpec, at *field.Path) field.ErrorList {
	errs := slices.Concat(
		atLeast(config.Replicas, 0, at.Child("replicas")),
		atLeast(*config.RevisionHistoryLimit, 0, at.Child("revisionHistoryLimit")),
		atLeast(config.MinReadySeconds, 0, at.Child("minReadySeconds")),
		validateStrategy(config, at.Child("strategy")),
		metav1validation.ValidateLabels(config.Selector, at.Child("selector")),
	)
	if timeout := config.Strategy.TimeoutSeconds(); timeout > 0 && int64(config.MinReadySeconds) >= timeout {
		errs = append(errs, field.Invalid(at.Child("minReadySeconds"), config.MinReadySeconds,
			fmt.Sprintf("must be less than the strategy's timeout of %d seconds, or no rollout could finish", timeout)))
	}
	for i, trigger := range config.Triggers {
		errs = append(errs, validateTrigger(trigger, at.Child("triggers").Index(i))...)
	}
	if len(config.Selector) == 0 {
		errs = append(errs, field.Required(at.Child("selector"), "give a selector, or labels in the template"))
	}
	if config.Template == nil {
		return append(errs, field.Required(at.Child("template"), ""))
	}
	return append(errs, validateTemplate(config, at.Child("template"))...)
}

// validateTemplate has the rules by which a ReplicationController's template is stricter than a PodTemplate.
func validateTemplate(config *appsv1.DeploymentConfigSpec, at *field.Path) field.ErrorList {
	var errs field.ErrorList
	template := config.Template
	if !labels.SelectorFromValidatedSet(config.Selector).Matches(labels.Set(template.Labels)) {
		errs = append(errs, field.Invalid(at.Child("metadata", "labels"), template.Labels, "must include every label of spec.selector"))
	}
	if policy := template.Spec.RestartPolicy; policy != corev1.RestartPolicyAlways {
		errs = append(errs, field.NotSupported(at.Child("spec", "restartPolicy"), policy, []corev1.RestartPolicy{corev1.RestartPolicyAlways}))
	}
	if template.Spec.ActiveDeadlineSeconds != nil {
		errs = append(errs, field.Forbidden(at.Child("spec", "activeDeadlineSeconds"), "the pods of a revision run until they are replaced"))
	}
	if len(template.Spec.Containers) == 0 {
		errs = append(errs, field.Required(at.Child("spec", "containers"), ""))
	}
	return errs
}

func atLeast[T int32 | int64](value, least T, at *field.Path) field.ErrorList {
	if value < least {
		return field.ErrorList{field.Invalid(at, value, fmt.Sprintf("must be at least %d", least))}
	}
	return nil
}

func invalid(at *field.Path, value string, problems []string) field.ErrorList {
	if len(problems) == 0 {
		return nil
	}
	return field.ErrorList{field.Invalid(at, value, strings.Join(problems, "; "))}
}
