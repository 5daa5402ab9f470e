package trigger

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
)

// ocSetManager is the field manager of the commands under `oc set`.
const ocSetManager = "kubectl-set"

// KeepKinds restores the kind of a DockerImage trigger, which `oc set triggers` writes back as an ImageStreamTag.
// A name such as "nginx:1" is valid for both kinds, so its kind is restored only if oc made the change.
func KeepKinds(config, old *appsv1.DeploymentConfig) {
	for _, params := range config.Spec.ImageTriggers() {
		if params.From.Kind != appsv1.KindImageStreamTag {
			continue
		}
		namesakes := slices.DeleteFunc(old.Spec.ImageTriggers(), func(before *appsv1.DeploymentTriggerImageChangeParams) bool {
			return before.From.Name != params.From.Name || before.From.Kind != appsv1.KindDockerImage && !slices.Equal(before.ContainerNames, params.ContainerNames)
		})
		wasStream := slices.ContainsFunc(namesakes, func(before *appsv1.DeploymentTriggerImageChangeParams) bool {
			return before.From.Kind == appsv1.KindImageStreamTag
		})
		suitsStream := strings.Contains(params.From.Name, ":") && !strings.Contains(params.From.Name, "/")
		if len(namesakes) > 0 && !wasStream && (!suitsStream || triggersSetByOC(config)) {
			params.From = namesakes[0].From
		}
	}
}

// triggersSetByOC reports whether this update comes from `oc set`. The managed fields already name the writer of a changed list as its owner.
func triggersSetByOC(config *appsv1.DeploymentConfig) bool {
	return slices.ContainsFunc(config.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == ocSetManager && entry.FieldsV1 != nil && strings.Contains(entry.FieldsV1.String(), `"f:triggers"`)
	})
}
