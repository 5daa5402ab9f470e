package validation

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	utilvalidation "k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/release"
)

// validateRelease checks the release plan, and that it suits the rest of the config.
func validateRelease(config *appsv1.DeploymentConfig) field.ErrorList {
	plan, errs := release.Of(config)
	if len(plan.Steps) == 0 {
		return errs
	}
	steps := release.Path.Child("steps")
	if chosen := config.Spec.Strategy.Type; chosen != appsv1.DeploymentStrategyTypeRolling {
		if opening, found := plan.Opening(); !found || len(plan.Steps) > 1 || opening.Traffic != nil {
			errs = append(errs, field.Forbidden(steps, fmt.Sprintf("only the Rolling strategy has steps with pods or traffic; %s can have one step, with pods: 0", chosen)))
		} else if len(plan.Checks) > 0 {
			errs = append(errs, field.Forbidden(release.Path.Child("checks"), "checks run during steps with pods, which only the Rolling strategy has"))
		}
	}
	if _, gated := config.Annotations[extension.PauseAtAnnotation]; gated {
		errs = append(errs, field.Forbidden(steps, "cannot be combined with "+extension.PauseAtAnnotation+"; write each gate as a step with approve: true"))
	}
	if name := config.Name + "-1"; plan.Service != "" && len(utilvalidation.IsDNS1035Label(name)) > 0 {
		errs = append(errs, field.Forbidden(release.Path.Child("service"), fmt.Sprintf(
			"each revision gets a Service of its own name, and %s cannot name a Service: it must start with a letter and have no dot", name)))
	}
	for i, check := range plan.Checks {
		if check.Command != nil && config.Spec.Template != nil {
			errs = append(errs, validateRun(*check.Command.Action(), &config.Spec, release.Path.Child("checks").Index(i).Child("run"))...)
		}
	}
	return errs
}

// validateRun is stricter than a hook's rules, which have to admit what OpenShift does.
func validateRun(action appsv1.ExecNewPodHook, config *appsv1.DeploymentConfigSpec, at *field.Path) field.ErrorList {
	pod := &config.Template.Spec
	if action.ContainerName == "" && len(pod.Containers) == 1 {
		action.ContainerName = pod.Containers[0].Name
	}
	errs := validateExec(&action, at)
	if action.ContainerName != "" && config.Container(action.ContainerName) == nil {
		errs = append(errs, field.Invalid(at.Child("containerName"), action.ContainerName, "must name a container of the template"))
	}
	for i, volume := range action.Volumes {
		if volume != "" && !slices.ContainsFunc(pod.Volumes, func(v corev1.Volume) bool { return v.Name == volume }) {
			errs = append(errs, field.Invalid(at.Child("volumes").Index(i), volume, "must name a volume of the template"))
		}
	}
	return errs
}
