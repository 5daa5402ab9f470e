// Package trigger decides, from a config and its latest revision alone, whether a rollout is due. What
// comes from outside, such as a tag's digest, is first written to the config, so no crash loses a trigger.
package trigger

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/utils/ptr"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// Due returns why the config should roll out, or nil. latest is nil before the first rollout.
func Due(config *appsv1.DeploymentConfig, latest *revision.Revision, excluded ...appsv1.DeploymentTriggerType) *appsv1.DeploymentDetails {
	previous, changed := compare(config, latest)
	if !slices.Contains(excluded, appsv1.DeploymentTriggerOnImageChange) {
		if causes := imageCauses(config, previous); changed && len(causes) > 0 {
			return &appsv1.DeploymentDetails{Message: revision.ReasonImageChange, Causes: causes}
		}
	}
	if slices.Contains(excluded, appsv1.DeploymentTriggerOnConfigChange) {
		return nil
	}
	if sources := changedSources(config); len(sources) > 0 {
		return revision.Because(appsv1.DeploymentTriggerOnConfigChange, revision.OneLine(revision.ReasonConfigChange+": "+strings.Join(sources, ", ")))
	}
	if changed && config.Spec.HasTrigger(appsv1.DeploymentTriggerOnConfigChange) {
		return revision.Because(appsv1.DeploymentTriggerOnConfigChange, revision.ReasonConfigChange)
	}
	return nil
}

// compare returns the spec that the latest revision runs, and whether the config asks for other pods.
func compare(config *appsv1.DeploymentConfig, latest *revision.Revision) (previous *appsv1.DeploymentConfigSpec, changed bool) {
	if latest == nil {
		return &appsv1.DeploymentConfigSpec{}, true
	}
	if encoded, err := latest.SharedConfig(); err == nil {
		return &encoded.Spec, !revision.SameTemplate(config, encoded)
	}
	// The encoded config is unreadable, so compare with the revision's own template. If a webhook has changed that,
	// this starts one needless rollout, whose revision is readable again.
	live := ptr.Deref(latest.Spec.Template, corev1.PodTemplateSpec{})
	return &appsv1.DeploymentConfigSpec{Template: &live}, !equality.Semantic.DeepDerivative(*config.Spec.Template, live)
}

// imageCauses lists the automatic triggers that have given a container an image that it did not run before.
func imageCauses(config *appsv1.DeploymentConfig, previous *appsv1.DeploymentConfigSpec) []appsv1.DeploymentCause {
	var causes []appsv1.DeploymentCause
	for _, params := range config.Spec.ImageTriggers() {
		fired := slices.ContainsFunc(containersOf(&config.Spec, params), func(container *corev1.Container) bool {
			before := previous.Container(container.Name)
			return container.Image == params.LastTriggeredImage && (before == nil || before.Image != container.Image)
		})
		if params.Automatic && fired {
			causes = append(causes, appsv1.DeploymentCause{
				Type:         appsv1.DeploymentTriggerOnImageChange,
				ImageTrigger: &appsv1.DeploymentCauseImageTrigger{From: corev1.ObjectReference{Kind: appsv1.KindDockerImage, Name: params.LastTriggeredImage}},
			})
		}
	}
	return causes
}

// Fired names the image triggers or the reload that started the config's latest rollout, or is empty if a user's request did.
func Fired(config *appsv1.DeploymentConfig) string {
	details := ptr.Deref(config.Status.Details, appsv1.DeploymentDetails{})
	var tags []string
	for _, params := range config.Spec.ImageTriggers() {
		if slices.ContainsFunc(details.Causes, func(cause appsv1.DeploymentCause) bool {
			return cause.ImageTrigger != nil && cause.ImageTrigger.From.Name == params.LastTriggeredImage
		}) {
			tags = append(tags, params.From.Name)
		}
	}
	if len(tags) > 0 {
		return "image trigger on " + strings.Join(tags, ", ")
	}
	before := *config
	if before.Status.LatestVersion--; len(changedSources(&before)) > 0 {
		return "reload"
	}
	return ""
}
