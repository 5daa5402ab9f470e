package v1

import (
	"cmp"
	"maps"
	"strings"

	"k8s.io/apimachinery/pkg/util/intstr"
)

// Values of fields that a config leaves out.
const (
	DefaultTimeoutSeconds        int64 = 600
	DefaultActiveDeadlineSeconds int64 = 21600
	DefaultRevisionHistoryLimit  int32 = 10
)

// SetDefaults_DeploymentConfig puts image triggers in the config's own namespace.
func SetDefaults_DeploymentConfig(config *DeploymentConfig) {
	for _, params := range config.Spec.ImageTriggers() {
		if params.From.Kind != KindDockerImage {
			setIfZero(&params.From.Namespace, config.Namespace)
		}
	}
}

// SetDefaults_DeploymentConfigSpec fills in triggers, selector, history and the containers of hooks.
func SetDefaults_DeploymentConfigSpec(spec *DeploymentConfigSpec) {
	if spec.Triggers == nil {
		spec.Triggers = DeploymentTriggerPolicies{{Type: DeploymentTriggerOnConfigChange}}
	}
	setIfNil(&spec.RevisionHistoryLimit, DefaultRevisionHistoryLimit)
	if spec.Template == nil {
		return
	}
	if len(spec.Selector) == 0 {
		spec.Selector = maps.Clone(spec.Template.Labels)
	}
	if containers := spec.Template.Spec.Containers; len(containers) == 1 {
		for _, hook := range spec.Strategy.Hooks() {
			if hook.ExecNewPod != nil {
				setIfZero(&hook.ExecNewPod.ContainerName, containers[0].Name)
			}
			for i := range hook.TagImages {
				setIfZero(&hook.TagImages[i].ContainerName, containers[0].Name)
			}
		}
	}
}

// SetDefaults_DeploymentStrategy picks Rolling and gives the chosen type its parameters.
func SetDefaults_DeploymentStrategy(strategy *DeploymentStrategy) {
	setIfZero(&strategy.Type, DeploymentStrategyTypeRolling)
	setIfNil(&strategy.ActiveDeadlineSeconds, DefaultActiveDeadlineSeconds)
	switch strategy.Type {
	case DeploymentStrategyTypeRolling:
		setIfNil(&strategy.RollingParams, RollingDeploymentStrategyParams{})
	case DeploymentStrategyTypeRecreate:
		setIfNil(&strategy.RecreateParams, RecreateDeploymentStrategyParams{})
	}
}

// SetDefaults_RecreateDeploymentStrategyParams fills in the timeout.
func SetDefaults_RecreateDeploymentStrategyParams(params *RecreateDeploymentStrategyParams) {
	setIfNil(&params.TimeoutSeconds, DefaultTimeoutSeconds)
}

// SetDefaults_RollingDeploymentStrategyParams fills in the times and bounds.
func SetDefaults_RollingDeploymentStrategyParams(params *RollingDeploymentStrategyParams) {
	setIfNil(&params.UpdatePeriodSeconds, 1)
	setIfNil(&params.IntervalSeconds, 1)
	setIfNil(&params.TimeoutSeconds, DefaultTimeoutSeconds)
	surge, unavailable := boundBeside(params.MaxUnavailable), boundBeside(params.MaxSurge)
	setIfNil(&params.MaxSurge, surge)
	setIfNil(&params.MaxUnavailable, unavailable)
}

// boundBeside is the default of one Rolling bound: zero if the other leaves room to move.
func boundBeside(other *intstr.IntOrString) intstr.IntOrString {
	if other == nil || *other == intstr.FromInt32(0) || *other == intstr.FromString("0%") {
		return intstr.FromString("25%")
	}
	return intstr.FromInt32(0)
}

// SetDefaults_DeploymentTriggerImageChangeParams reads the older ways to name a stream as its tag.
func SetDefaults_DeploymentTriggerImageChangeParams(params *DeploymentTriggerImageChangeParams) {
	from := &params.From
	if from.Kind == "ImageStream" || from.Kind == "ImageRepository" {
		from.Kind = KindImageStreamTag
		if !strings.Contains(from.Name, ":") {
			from.Name += ":latest"
		}
	}
	setIfZero(&from.Kind, KindImageStreamTag)
}

func setIfZero[T comparable](field *T, value T) {
	*field = cmp.Or(*field, value)
}

func setIfNil[T any](field **T, value T) {
	if *field == nil {
		*field = &value
	}
}
