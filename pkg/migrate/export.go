package migrate

import (
	"maps"
	"math"
	"slices"
	"strings"

	kubeappsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/trigger"
	"github.com/dc-apiserver/dc-apiserver/pkg/validation"
)

// Export returns the Deployment nearest to a stored config, and what it cannot carry over.
func Export(config *appsv1.DeploymentConfig) (*kubeappsv1.Deployment, []Note) {
	var found []Note
	note := func(action Action, field, message string) {
		found = append(found, Note{Action: action, Object: "DeploymentConfig/" + config.Name, Field: field, Message: message})
	}
	config = config.DeepCopy()
	spec, strategy := &config.Spec, &config.Spec.Strategy
	deployment := &kubeappsv1.Deployment{
		TypeMeta:   metav1.TypeMeta{APIVersion: kubeappsv1.SchemeGroupVersion.String(), Kind: "Deployment"},
		ObjectMeta: metav1.ObjectMeta{Name: config.Name, Namespace: config.Namespace, Labels: config.Labels, Annotations: config.Annotations},
		Spec: kubeappsv1.DeploymentSpec{
			Replicas: new(spec.SteadyReplicas()), Selector: &metav1.LabelSelector{MatchLabels: spec.Selector}, Template: *spec.Template,
			MinReadySeconds: spec.MinReadySeconds, RevisionHistoryLimit: spec.RevisionHistoryLimit, Paused: spec.Paused,
			ProgressDeadlineSeconds: new(int32(min(strategy.TimeoutSeconds(), math.MaxInt32))),
		},
	}
	if template := &deployment.Spec.Template; template.Labels[revision.PodConfigLabel] == "" {
		template.Labels = labels.Merge(template.Labels, labels.Set{revision.PodConfigLabel: config.Name})
		note(Changed, "spec.template.metadata.labels", "added "+revision.PodConfigLabel+", which Services often select by")
	}
	delete(config.Annotations, corev1.LastAppliedConfigAnnotation)
	delete(config.Annotations, extension.ChangeAnnotation)
	delete(config.Annotations, extension.HistoryAnnotation)
	delete(config.Annotations, extension.RouteAccessAnnotation)
	delete(config.Annotations, extension.AuthorsAnnotation)
	for _, key := range slices.Sorted(maps.Keys(config.Annotations)) {
		if strings.HasPrefix(key, extension.Prefix) {
			delete(config.Annotations, key)
			note(LeftOut, "metadata.annotations."+key, "it has no effect on a Deployment")
		}
	}

	deployment.Spec.Strategy.Type = kubeappsv1.RollingUpdateDeploymentStrategyType
	switch params := strategy.RollingParams; strategy.Type {
	case appsv1.DeploymentStrategyTypeRecreate:
		deployment.Spec.Strategy.Type = kubeappsv1.RecreateDeploymentStrategyType
	case appsv1.DeploymentStrategyTypeRolling:
		deployment.Spec.Strategy.RollingUpdate = &kubeappsv1.RollingUpdateDeployment{MaxSurge: params.MaxSurge, MaxUnavailable: params.MaxUnavailable}
		if *params.UpdatePeriodSeconds > 1 {
			note(LeftOut, "spec.strategy.rollingParams.updatePeriodSeconds", "a Deployment does not wait between its steps")
		}
	}
	note(LeftOut, "spec.strategy", "a Deployment does not go back by itself after a failed rollout")
	if strategy.CustomParams != nil {
		note(LeftOut, "spec.strategy.customParams", "a Deployment has no deployer to replace")
	}
	if *strategy.ActiveDeadlineSeconds != appsv1.DefaultActiveDeadlineSeconds {
		note(LeftOut, "spec.strategy.activeDeadlineSeconds", "a Deployment has no limit on a whole rollout")
	}
	for _, hook := range validation.Hooks(strategy) {
		note(LeftOut, hook.Path.String(), "a Deployment has no hooks; use a Job or an init container")
	}
	for _, params := range spec.ImageTriggers() {
		note(LeftOut, "spec.triggers", "a Deployment has no image triggers, so it does not follow "+params.From.Name)
	}
	if !spec.HasTrigger(appsv1.DeploymentTriggerOnConfigChange) {
		note(Changed, "spec.triggers", "a Deployment rolls out every change of its template")
	}
	if spec.Test {
		note(LeftOut, "spec.test", "a Deployment has no test mode, so it gets no replicas")
	}
	if err := trigger.MissingImage(config); err != nil {
		note(Supply, "spec.template", err.Error())
	}
	return deployment, found
}
