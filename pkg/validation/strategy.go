package validation

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation/field"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
)

// validateStrategy checks the parameters of the chosen type. Manifests often carry the other type's too.
func validateStrategy(config *appsv1.DeploymentConfigSpec, at *field.Path) field.ErrorList {
	strategy := &config.Strategy
	errs := slices.Concat(
		metav1validation.ValidateLabels(strategy.Labels, at.Child("labels")),
		apivalidation.ValidateAnnotations(strategy.Annotations, at.Child("annotations")),
	)
	switch strategy.Type {
	case appsv1.DeploymentStrategyTypeRolling:
		errs = append(errs, validateRolling(strategy.RollingParams, at.Child("rollingParams"))...)
	case appsv1.DeploymentStrategyTypeRecreate:
		errs = append(errs, atLeast(strategy.TimeoutSeconds(), 1, at.Child("recreateParams", "timeoutSeconds"))...)
	case appsv1.DeploymentStrategyTypeCustom:
		if strategy.CustomParams == nil {
			errs = append(errs, field.Required(at.Child("customParams"), "the Custom strategy needs it"))
		}
	default:
		errs = append(errs, field.NotSupported(at.Child("type"), strategy.Type, []appsv1.DeploymentStrategyType{
			appsv1.DeploymentStrategyTypeRolling, appsv1.DeploymentStrategyTypeRecreate, appsv1.DeploymentStrategyTypeCustom,
		}))
	}
	if strategy.CustomParams != nil {
		errs = append(errs, validateEnv(strategy.CustomParams.Environment, at.Child("customParams", "environment"))...)
	}
	for _, hook := range Hooks(strategy) {
		errs = append(errs, validateHook(hook, config)...)
	}

	deadline, deadlineAt := *strategy.ActiveDeadlineSeconds, at.Child("activeDeadlineSeconds")
	if timeout := strategy.TimeoutSeconds(); strategy.Type != appsv1.DeploymentStrategyTypeCustom && deadline <= timeout {
		return append(errs, field.Invalid(deadlineAt, deadline, fmt.Sprintf("must be greater than the strategy's timeout of %d seconds", timeout)))
	}
	return append(errs, atLeast(deadline, 1, deadlineAt)...)
}

func validateRolling(params *appsv1.RollingDeploymentStrategyParams, at *field.Path) field.ErrorList {
	surge, surgeErrs := validateBound(params.MaxSurge, at.Child("maxSurge"))
	unavailableAt := at.Child("maxUnavailable")
	unavailable, unavailableErrs := validateBound(params.MaxUnavailable, unavailableAt)
	errs := slices.Concat(surgeErrs, unavailableErrs)
	switch {
	case len(errs) == 0 && surge == 0 && unavailable == 0:
		errs = append(errs, field.Invalid(unavailableAt, params.MaxUnavailable.String(), "must not be 0 when maxSurge is 0"))
	case params.MaxUnavailable.Type == intstr.String && unavailable > 100:
		errs = append(errs, field.Invalid(unavailableAt, params.MaxUnavailable.String(), "must not be above 100%"))
	}
	return slices.Concat(errs,
		atLeast(*params.UpdatePeriodSeconds, 0, at.Child("updatePeriodSeconds")),
		atLeast(*params.IntervalSeconds, 1, at.Child("intervalSeconds")),
		atLeast(*params.TimeoutSeconds, 1, at.Child("timeoutSeconds")),
	)
}

// validateBound returns the count or the percentage.
func validateBound(bound *intstr.IntOrString, at *field.Path) (int, field.ErrorList) {
	if bound.Type == intstr.Int {
		return bound.IntValue(), atLeast(bound.IntVal, 0, at)
	}
	number, isPercent := strings.CutSuffix(bound.StrVal, "%")
	percent, err := strconv.ParseUint(number, 10, 31)
	if !isPercent || err != nil {
		return 0, field.ErrorList{field.Invalid(at, bound.StrVal, `must be a number, or a percentage such as "25%"`)}
	}
	return int(percent), nil
}
