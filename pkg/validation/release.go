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
	"github.com/dc-apiserver/dc-apiserver/pkg/release/checks"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// validateRelease checks the release plan, and that it suits the rest of the config.
func validateRelease(config *appsv1.DeploymentConfig) field.ErrorList {
	plan, errs := release.Of(config)
	if len(plan.Steps)+len(plan.Checks) == 0 {
		return errs
	}
	steps := release.Path.Child("steps")
	if chosen := config.Spec.Strategy.Type; chosen != appsv1.DeploymentStrategyTypeRolling && len(plan.Steps) > 0 {
		if opening, found := plan.Opening(); !found || len(plan.Steps) > 1 || opening.Traffic != nil {
			errs = append(errs, field.Forbidden(steps, fmt.Sprintf("only the Rolling strategy has steps with pods or traffic; %s can have one step, with pods: 0", chosen)))
		}
	}
	if _, gated := config.Annotations[extension.PauseAtAnnotation]; gated && len(plan.Steps) > 0 {
		errs = append(errs, field.Forbidden(steps, "cannot be combined with "+extension.PauseAtAnnotation+"; write each gate as a step with approve: true"))
	}
	if name := config.Name + "-1"; plan.Service != "" && len(utilvalidation.IsDNS1035Label(name)) > 0 {
		errs = append(errs, field.Forbidden(release.Path.Child("service"), fmt.Sprintf(
			"each revision gets a Service of its own name, and %s cannot name a Service: it must start with a letter and have no dot", name)))
	}
	for i, check := range plan.Checks {
		at := release.Path.Child("checks").Index(i).Child(check.Kind)
		switch probe, isHTTP := check.Metric.(*checks.HTTP); {
		case config.Spec.Template == nil:
		case check.Command != nil:
			errs = append(errs, validateRun(check.Command.Pod(), &config.Spec, at)...)
		case isHTTP && config.Spec.Template.Spec.HostNetwork:
			errs = append(errs, field.Forbidden(at, "the server sends no request to a pod on the host's network; use a run check"))
		case isHTTP && probe.PortIn(&config.Spec.Template.Spec) == 0:
			errs = append(errs, field.Invalid(at.Child("port"), probe.Port.String(), "must be a number, or name a port of a container"))
		}
	}
	return errs
}

// validateRun is stricter than a hook's rules, which have to admit what OpenShift does.
func validateRun(run checks.Pod, config *appsv1.DeploymentConfigSpec, at *field.Path) field.ErrorList {
	pod, action := &config.Template.Spec, run.ExecNewPodHook
	if action.ContainerName == "" && (len(pod.Containers) == 1 || len(pod.Containers) > 1 && run.Image != "") {
		action.ContainerName = pod.Containers[0].Name
	}
	if len(action.Command) == 0 && run.Image != "" {
		action.Command = []string{"the image's entrypoint"}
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

// queryWarnings are no errors, because a namespace may be allowed to send another dialect, such as MetricsQL.
func queryWarnings(config *appsv1.DeploymentConfig) (warnings []string) {
	plan, _ := release.Of(config)
	for _, check := range plan.Checks {
		if query, is := check.Metric.(checks.Query); is && query.Lint() != nil {
			warnings = append(warnings, revision.OneLine(fmt.Sprintf("%s: the check %s: %v", release.Path, check.Name, query.Lint())))
		}
	}
	return warnings
}
