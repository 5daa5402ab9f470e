package validation

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	utilvalidation "k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
)

// PlacedHook is a hook with its path in the config.
type PlacedHook struct {
	*appsv1.LifecycleHook
	Path *field.Path
	// Under is the strategy type whose parameters hold the hook.
	Under appsv1.DeploymentStrategyType
}

// Hooks returns the hooks of both strategies' parameters.
func Hooks(strategy *appsv1.DeploymentStrategy) []PlacedHook {
	var hooks []PlacedHook
	add := func(under appsv1.DeploymentStrategyType, params, name string, hook *appsv1.LifecycleHook) {
		if hook != nil {
			hooks = append(hooks, PlacedHook{hook, field.NewPath("spec", "strategy", params, name), under})
		}
	}
	if params := strategy.RollingParams; params != nil {
		add(appsv1.DeploymentStrategyTypeRolling, "rollingParams", "pre", params.Pre)
		add(appsv1.DeploymentStrategyTypeRolling, "rollingParams", "post", params.Post)
	}
	if params := strategy.RecreateParams; params != nil {
		add(appsv1.DeploymentStrategyTypeRecreate, "recreateParams", "pre", params.Pre)
		add(appsv1.DeploymentStrategyTypeRecreate, "recreateParams", "mid", params.Mid)
		add(appsv1.DeploymentStrategyTypeRecreate, "recreateParams", "post", params.Post)
	}
	return hooks
}

var failurePolicies = []appsv1.LifecycleHookFailurePolicy{
	appsv1.LifecycleHookFailurePolicyAbort, appsv1.LifecycleHookFailurePolicyRetry, appsv1.LifecycleHookFailurePolicyIgnore,
}

func validateHook(hook PlacedHook, config *appsv1.DeploymentConfigSpec) field.ErrorList {
	var errs field.ErrorList
	at := hook.Path
	if hook.FailurePolicy != "" && !slices.Contains(failurePolicies, hook.FailurePolicy) {
		errs = append(errs, field.NotSupported(at.Child("failurePolicy"), hook.FailurePolicy, failurePolicies))
	}
	// OpenShift does not validate hooks in the unused strategy's parameters, so those only get a warning.
	if hook.Under != config.Strategy.Type {
		return errs
	}
	if hook.FailurePolicy == "" {
		errs = append(errs, field.Required(at.Child("failurePolicy"), "choose Abort, Retry or Ignore"))
	}
	switch {
	case (hook.ExecNewPod == nil) == (len(hook.TagImages) == 0):
		errs = append(errs, field.Invalid(at, field.OmitValueType{}, "must have exactly one of execNewPod and tagImages"))
	case hook.ExecNewPod != nil:
		errs = append(errs, validateExec(hook.ExecNewPod, at.Child("execNewPod"))...)
	default:
		for i, tag := range hook.TagImages {
			errs = append(errs, validateTagImage(tag, config, at.Child("tagImages").Index(i))...)
		}
	}
	return errs
}

func validateExec(action *appsv1.ExecNewPodHook, at *field.Path) field.ErrorList {
	errs := validateEnv(action.Env, at.Child("env"))
	if len(action.Command) == 0 {
		errs = append(errs, field.Required(at.Child("command"), ""))
	}
	if action.ContainerName == "" {
		errs = append(errs, field.Required(at.Child("containerName"), "it may be left out only if the template has one container"))
	}
	for i, volume := range action.Volumes {
		if volume == "" {
			errs = append(errs, field.Invalid(at.Child("volumes").Index(i), volume, "must not be empty"))
		}
	}
	return errs
}

func validateTagImage(tag appsv1.TagImageHook, config *appsv1.DeploymentConfigSpec, at *field.Path) field.ErrorList {
	var errs field.ErrorList
	if config.Container(tag.ContainerName) == nil {
		errs = append(errs, field.Invalid(at.Child("containerName"), tag.ContainerName, "must name a container of the template"))
	}
	// A stream without a tag means its tag "latest" here, though not in a trigger.
	if tag.To.Kind == appsv1.KindImageStreamTag && tag.To.Name != "" && !strings.Contains(tag.To.Name, ":") {
		tag.To.Name += ":latest"
	}
	return append(errs, validateTag(tag.To, at.Child("to"))...)
}

func validateEnv(env []corev1.EnvVar, at *field.Path) field.ErrorList {
	var errs field.ErrorList
	for i, variable := range env {
		if nameAt := at.Index(i).Child("name"); variable.Name == "" {
			errs = append(errs, field.Required(nameAt, ""))
		} else {
			errs = append(errs, invalid(nameAt, variable.Name, utilvalidation.IsEnvVarName(variable.Name))...)
		}
	}
	return errs
}
