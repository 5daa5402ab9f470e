package validation

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
)

// idledAtAnnotation is what `oc idle` writes before it scales a config to zero.
const idledAtAnnotation = "idling.alpha.openshift.io/idled-at"

// Warnings lists what is legal in a valid config but will not do what its author expects.
func Warnings(config *appsv1.DeploymentConfig) []string {
	warnings := queryWarnings(config)
	for _, key := range slices.Sorted(maps.Keys(config.Annotations)) {
		if extension.Unknown(key) {
			warnings = append(warnings, fmt.Sprintf("metadata.annotations[%s]: unknown, so it has no effect; known are %s",
				key, strings.Join(extension.Known(), ", ")))
		}
	}
	_, gated := config.Annotations[extension.PauseAtAnnotation]
	if gated && config.Spec.Strategy.Type != appsv1.DeploymentStrategyTypeRolling {
		warnings = append(warnings, "metadata.annotations["+extension.PauseAtAnnotation+"]: only the Rolling strategy has gates")
	}
	if _, idled := config.Annotations[idledAtAnnotation]; idled {
		warnings = append(warnings, "metadata.annotations["+idledAtAnnotation+"]: nothing on this cluster wakes an idled config when traffic arrives; scale it up yourself")
	}
	for _, container := range config.Spec.Containers() {
		if appsv1.BlankImage(container.Image) && !config.Spec.Triggered(container.Name) {
			warnings = append(warnings, fmt.Sprintf("spec.template: container %q has a blank image and no trigger fills it in, so it will not roll out", container.Name))
		}
	}
	for _, hook := range Hooks(&config.Spec.Strategy) {
		warnings = append(warnings, hookWarnings(hook, &config.Spec)...)
	}
	for i, trigger := range config.Spec.Triggers {
		warnings = append(warnings, triggerWarnings(trigger, &config.Spec, field.NewPath("spec", "triggers").Index(i))...)
	}
	return warnings
}

func hookWarnings(hook PlacedHook, config *appsv1.DeploymentConfigSpec) []string {
	var warnings []string
	if chosen := config.Strategy.Type; hook.Under != chosen {
		if chosen != appsv1.DeploymentStrategyTypeRolling {
			return []string{fmt.Sprintf("%s: never runs, because the strategy is %s", hook.Path, chosen)}
		}
		warnings = append(warnings, fmt.Sprintf("%s: runs only until a first revision completes, because the strategy is Rolling", hook.Path))
	}
	action, at := hook.ExecNewPod, hook.Path.Child("execNewPod")
	if action == nil {
		return warnings
	}
	if config.Container(action.ContainerName) == nil {
		warnings = append(warnings, fmt.Sprintf("%s: the template has no container %q, so the hook will fail", at.Child("containerName"), action.ContainerName))
	}
	for i, volume := range action.Volumes {
		if !slices.ContainsFunc(config.Template.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == volume }) {
			warnings = append(warnings, fmt.Sprintf("%s: the template has no volume %q", at.Child("volumes").Index(i), volume))
		}
	}
	return warnings
}

func triggerWarnings(trigger appsv1.DeploymentTriggerPolicy, config *appsv1.DeploymentConfigSpec, at *field.Path) []string {
	var warnings []string
	switch trigger.Type {
	case appsv1.DeploymentTriggerOnConfigChange, appsv1.DeploymentTriggerManual:
	case appsv1.DeploymentTriggerOnImageChange:
		for i, container := range trigger.ImageChangeParams.ContainerNames {
			if config.Container(container) == nil {
				warnings = append(warnings, fmt.Sprintf("%s: the template has no container %q",
					at.Child("imageChangeParams", "containerNames").Index(i), container))
			}
		}
	default:
		warnings = append(warnings, fmt.Sprintf("%s: %q never fires; known are ConfigChange and ImageChange", at.Child("type"), trigger.Type))
	}
	return warnings
}
