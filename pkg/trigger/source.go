package trigger

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
)

// SourceKind is ConfigMap or Secret.
type SourceKind string

// The kinds of objects that pods take their configuration from.
const (
	ConfigMap SourceKind = "ConfigMap"
	Secret    SourceKind = "Secret"
)

// Source is a ConfigMap or Secret in the config's namespace.
type Source struct {
	Kind SourceKind
	Name string
}

func (s Source) String() string { return string(s.Kind) + " " + s.Name }

// Sources maps the ConfigMaps and Secrets that a template refers to, to whether its pods need them to start.
func Sources(spec *appsv1.DeploymentConfigSpec) map[Source]bool {
	required := map[Source]bool{}
	add := func(kind SourceKind, name string, optional *bool) {
		source := Source{kind, name}
		required[source] = required[source] || !ptr.Deref(optional, false)
	}
	for _, container := range spec.Containers() {
		for _, from := range container.EnvFrom {
			if ref := from.ConfigMapRef; ref != nil {
				add(ConfigMap, ref.Name, ref.Optional)
			}
			if ref := from.SecretRef; ref != nil {
				add(Secret, ref.Name, ref.Optional)
			}
		}
		for _, variable := range container.Env {
			from := ptr.Deref(variable.ValueFrom, corev1.EnvVarSource{})
			if ref := from.ConfigMapKeyRef; ref != nil {
				add(ConfigMap, ref.Name, ref.Optional)
			}
			if ref := from.SecretKeyRef; ref != nil {
				add(Secret, ref.Name, ref.Optional)
			}
		}
	}
	for _, volume := range ptr.Deref(spec.Template, corev1.PodTemplateSpec{}).Spec.Volumes {
		if ref := volume.ConfigMap; ref != nil {
			add(ConfigMap, ref.Name, ref.Optional)
		}
		if ref := volume.Secret; ref != nil {
			add(Secret, ref.SecretName, ref.Optional)
		}
		for _, part := range ptr.Deref(volume.Projected, corev1.ProjectedVolumeSource{}).Sources {
			if ref := part.ConfigMap; ref != nil {
				add(ConfigMap, ref.Name, ref.Optional)
			}
			if ref := part.Secret; ref != nil {
				add(Secret, ref.Name, ref.Optional)
			}
		}
	}
	return required
}
