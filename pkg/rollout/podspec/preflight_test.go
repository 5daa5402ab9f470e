package podspec

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
)

func TestPreflightPodGoesWhereTheApplicationsWould(t *testing.T) {
	const gpu = corev1.ResourceName("nvidia.com/gpu")
	model := corev1.Volume{Name: "model", VolumeSource: corev1.VolumeSource{Image: &corev1.ImageVolumeSource{Reference: "example.com/model:v2"}}}
	config := fixture.Config("web", func(c *appsv1.DeploymentConfig) {
		pod := &c.Spec.Template.Spec
		pod.Containers[0].Resources.Limits = corev1.ResourceList{gpu: resource.MustParse("1"), corev1.ResourceMemory: resource.MustParse("1Gi")}
		pod.Volumes = []corev1.Volume{{Name: "login", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: "login"}}}, model}
	})
	builder := Builder{Revision: fixture.Revision(config, 1, revision.Running, 0), Strategy: &config.Spec.Strategy}
	for _, withResources := range []bool{false, true} {
		pod := builder.Preflight("preflight", "", withResources).Spec
		if want := []corev1.Toleration{{Key: string(gpu), Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule}}; !slices.Equal(pod.Tolerations, want) {
			t.Errorf("got the tolerations %v", pod.Tolerations)
		}
		if _, takesGPU := pod.Containers[0].Resources.Limits[gpu]; takesGPU {
			t.Error("it asks for the GPU that an old pod holds")
		}
		if mounts := pod.Containers[0].VolumeMounts; len(pod.Volumes) != 1 || pod.Volumes[0].Image == nil || len(mounts) != 1 || mounts[0].Name != model.Name {
			t.Errorf("got the volumes %v and the mounts %v", pod.Volumes, mounts)
		}
	}
}
