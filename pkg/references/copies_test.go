package references

import (
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
)

func volumes(names ...string) *corev1.PodTemplateSpec {
	template := &corev1.PodTemplateSpec{}
	for _, entry := range names {
		volume, configMap, _ := strings.Cut(entry, "=")
		template.Spec.Volumes = append(template.Spec.Volumes, corev1.Volume{Name: volume, VolumeSource: corev1.VolumeSource{
			ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: configMap}},
		}})
	}
	return template
}

func TestRenamesSurviveAWebhook(t *testing.T) {
	original := volumes("one=a", "two=b")
	want := map[Object]string{{ConfigMap, "a"}: "a-0123456789", {ConfigMap, "b"}: "b-abcdef0123"}
	for name, revision := range map[string]*corev1.PodTemplateSpec{
		"unchanged":           volumes("one=a-0123456789", "two=b-abcdef0123"),
		"one added first":     volumes("mesh=ca", "one=a-0123456789", "two=b-abcdef0123"),
		"reordered":           volumes("two=b-abcdef0123", "one=a-0123456789"),
		"a source added":      volumes("mesh=b", "one=a-0123456789", "two=b-abcdef0123"),
		"a look-alike added":  volumes("mesh=a-ffffffffff", "one=a-0123456789", "two=b-abcdef0123"),
		"its volumes renamed": volumes("x=a-0123456789", "y=b-abcdef0123"),
	} {
		if diff := gocmp.Diff(want, Renames(original, revision)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
	if got := Renames(volumes("one=a", "two=a-0123456789"), volumes("one=other", "two=a-0123456789")); len(got) > 0 {
		t.Errorf("without copies: %v", got)
	}
}
