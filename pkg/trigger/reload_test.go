package trigger

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/references"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
)

var settings = references.Object{Kind: references.ConfigMap, Name: "settings"}

func reloading(state string, edits ...fixture.Edit) *appsv1.DeploymentConfig {
	config := fixture.Config("web", fixture.Annotated(extension.ReloadAnnotation, "true"), fixture.Annotated(extension.ReloadStateAnnotation, state),
		fixture.Container(func(c *corev1.Container) {
			c.Env = []corev1.EnvVar{{Name: "B", ValueFrom: &corev1.EnvVarSource{ConfigMapKeyRef: &corev1.ConfigMapKeySelector{
				LocalObjectReference: corev1.LocalObjectReference{Name: settings.Name}, Key: "b",
			}}}}
		}))
	config.Status.LatestVersion = 1
	return fixture.With(config, edits...)
}

func mounting(items ...corev1.KeyToPath) fixture.Edit {
	return func(c *appsv1.DeploymentConfig) {
		c.Spec.Template.Spec.Volumes = []corev1.Volume{{VolumeSource: corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{
			LocalObjectReference: corev1.LocalObjectReference{Name: settings.Name}, Items: items,
		}}}}
	}
}

func observed(all, used string) Observation {
	return Observation{Key: "k", Digests: map[references.Object]string{settings: all}, UsedDigests: map[references.Object]string{settings: used}, Version: 1}
}

func TestUsedKeys(t *testing.T) {
	for want, config := range map[string]*appsv1.DeploymentConfig{
		"b": reloading(""), "a,b": reloading("", mounting(corev1.KeyToPath{Key: "b"}, corev1.KeyToPath{Key: "a"})), "": reloading("", mounting()),
	} {
		if got := strings.Join(references.UsedKeys(config.Spec.Template)[settings], ","); got != want {
			t.Errorf("got the keys %q, want %q", got, want)
		}
	}
}

func TestOnlyUsedKeysCount(t *testing.T) {
	const firstRelease = `{"key":"k","sources":{"ConfigMap settings":{"digest":"all"}}}`
	config := reloading(firstRelease)
	for _, step := range []struct {
		what, all, used string
		changed         bool
	}{
		{"the upgrade", "all", "used", false},
		{"an unused key changes", "all2", "used", false},
		{"the template uses other keys", "all2", "others", false},
		{"it is deleted", "", "", false},
		{"it is made again with another unused key", "all3", "others", false},
		{"a used key changes", "all4", "others2", true},
	} {
		if changed := RecordSources(config, observed(step.all, step.used)); changed != step.changed {
			t.Errorf("%s: changed is %t", step.what, changed)
		}
	}
	if !RecordSources(reloading(firstRelease), observed("all2", "used")) {
		t.Error("a change during the upgrade is missed")
	}
}

// FuzzReloadState checks that one observation brings any stored state to rest.
func FuzzReloadState(f *testing.F) {
	f.Add(`{"key":"k","sources":{"ConfigMap settings":{"digest":"a","used":"b","changedAt":1}}}`)
	f.Add(`{"key":"k","sources":null}`)
	f.Fuzz(func(t *testing.T, state string) {
		config := reloading(state)
		RecordSources(config, observed("all", "used"))
		recorded := config.Annotations[extension.ReloadStateAnnotation]
		if RecordSources(config, observed("all", "used")) || config.Annotations[extension.ReloadStateAnnotation] != recorded || len(changedSources(config)) > 1 {
			t.Errorf("%s became %s", recorded, config.Annotations[extension.ReloadStateAnnotation])
		}
	})
}
