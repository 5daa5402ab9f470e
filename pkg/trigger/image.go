package trigger

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
)

func containersOf(spec *appsv1.DeploymentConfigSpec, params *appsv1.DeploymentTriggerImageChangeParams) []*corev1.Container {
	return slices.DeleteFunc(spec.Containers(), func(c *corev1.Container) bool { return !slices.Contains(params.ContainerNames, c.Name) })
}

// Unresolved says which trigger a rollout has to wait for, or returns nil. A manual trigger holds back
// only the first rollout, since its containers have images that work from then on.
func Unresolved(config *appsv1.DeploymentConfig) error {
	for _, params := range config.Spec.ImageTriggers() {
		switch {
		case params.LastTriggeredImage != "":
		case params.Automatic:
			return fmt.Errorf("the image trigger on %s is not resolved yet", params.From.Name)
		case config.Status.LatestVersion == 0:
			return fmt.Errorf("the image trigger on %s is manual, and is resolved by 'kubectl dc latest' or 'oc rollout latest'", params.From.Name)
		}
	}
	return MissingImage(config)
}

// MissingImage names a container without an image, or returns nil. Such a template is never rolled out.
func MissingImage(config *appsv1.DeploymentConfig) error {
	for _, container := range config.Spec.Containers() {
		if appsv1.BlankImage(container.Image) {
			return fmt.Errorf("container %s has no image", container.Name)
		}
	}
	return nil
}

// Awaited reports whether an automatic trigger has yet to find its first image.
func Awaited(spec *appsv1.DeploymentConfigSpec) bool {
	return slices.ContainsFunc(spec.ImageTriggers(), func(params *appsv1.DeploymentTriggerImageChangeParams) bool {
		return params.Automatic && params.LastTriggeredImage == ""
	})
}
