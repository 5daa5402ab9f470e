package v1

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// HasTrigger reports whether the config has a trigger of this type.
func (s *DeploymentConfigSpec) HasTrigger(kind DeploymentTriggerType) bool {
	return slices.ContainsFunc(s.Triggers, func(t DeploymentTriggerPolicy) bool { return t.Type == kind })
}

// ImageTriggers returns the parameters of the ImageChange triggers. They are the spec's own, not copies.
func (s *DeploymentConfigSpec) ImageTriggers() []*DeploymentTriggerImageChangeParams {
	var found []*DeploymentTriggerImageChangeParams
	for _, trigger := range s.Triggers {
		if trigger.Type == DeploymentTriggerOnImageChange && trigger.ImageChangeParams != nil {
			found = append(found, trigger.ImageChangeParams)
		}
	}
	return found
}

// Containers returns the template's containers and init containers. They are the spec's own, not copies.
func (s *DeploymentConfigSpec) Containers() []*corev1.Container {
	if s.Template == nil {
		return nil
	}
	var found []*corev1.Container
	for _, list := range [][]corev1.Container{s.Template.Spec.Containers, s.Template.Spec.InitContainers} {
		for i := range list {
			found = append(found, &list[i])
		}
	}
	return found
}

// Container returns the container or init container of this name, or nil.
func (s *DeploymentConfigSpec) Container(name string) *corev1.Container {
	for _, container := range s.Containers() {
		if container.Name == name {
			return container
		}
	}
	return nil
}

// SteadyReplicas is the number of pods wanted outside a rollout.
func (s *DeploymentConfigSpec) SteadyReplicas() int32 {
	if s.Test {
		return 0
	}
	return s.Replicas
}

// Hooks returns the hooks of both strategies' parameters, whether or not they will run.
func (s *DeploymentStrategy) Hooks() []*LifecycleHook {
	var hooks []*LifecycleHook
	if params := s.RollingParams; params != nil {
		hooks = append(hooks, params.Pre, params.Post)
	}
	if params := s.RecreateParams; params != nil {
		hooks = append(hooks, params.Pre, params.Mid, params.Post)
	}
	return slices.DeleteFunc(hooks, func(hook *LifecycleHook) bool { return hook == nil })
}

// TimeoutSeconds is the longest time without progress under a defaulted strategy.
func (s *DeploymentStrategy) TimeoutSeconds() int64 {
	switch s.Type {
	case DeploymentStrategyTypeRolling:
		return *s.RollingParams.TimeoutSeconds
	case DeploymentStrategyTypeRecreate:
		return *s.RecreateParams.TimeoutSeconds
	default:
		return DefaultTimeoutSeconds
	}
}

// Condition returns the condition of this type, or the zero value.
func (s *DeploymentConfigStatus) Condition(kind DeploymentConditionType) DeploymentCondition {
	for _, condition := range s.Conditions {
		if condition.Type == kind {
			return condition
		}
	}
	return DeploymentCondition{}
}

// SetCondition adds or replaces a condition. Its times move only as far as its content does.
func (s *DeploymentConfigStatus) SetCondition(next DeploymentCondition, now time.Time) {
	old := s.Condition(next.Type)
	if old.Status == next.Status && old.Reason == next.Reason && old.Message == next.Message {
		return
	}
	next.LastUpdateTime, next.LastTransitionTime = metav1.NewTime(now), metav1.NewTime(now)
	if old.Status == next.Status {
		next.LastTransitionTime = old.LastTransitionTime
	}
	if i := slices.IndexFunc(s.Conditions, func(c DeploymentCondition) bool { return c.Type == next.Type }); i >= 0 {
		s.Conditions[i] = next
	} else {
		s.Conditions = append(s.Conditions, next)
	}
}

// RemoveCondition drops the condition of this type, if there is one.
func (s *DeploymentConfigStatus) RemoveCondition(kind DeploymentConditionType) {
	s.Conditions = slices.DeleteFunc(s.Conditions, func(c DeploymentCondition) bool { return c.Type == kind })
}

// Triggered reports whether an image trigger names the container.
func (s *DeploymentConfigSpec) Triggered(container string) bool {
	return slices.ContainsFunc(s.ImageTriggers(), func(params *DeploymentTriggerImageChangeParams) bool {
		return slices.Contains(params.ContainerNames, container)
	})
}

// BlankImage reports whether an image is only a gap for a trigger to fill.
func BlankImage(image string) bool { return strings.TrimSpace(image) == "" }

// DryRunTemplate is a copy of the template that the cluster can judge: images that a trigger has yet to fill get a stand-in.
func (s *DeploymentConfigSpec) DryRunTemplate() *corev1.PodTemplateSpec {
	filled := DeploymentConfigSpec{Template: s.Template.DeepCopy()}
	for _, container := range filled.Containers() {
		if BlankImage(container.Image) && s.Triggered(container.Name) {
			container.Image = "stand-in"
		}
	}
	return filled.Template
}
