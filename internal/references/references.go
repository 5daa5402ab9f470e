// Package references finds the ConfigMaps and Secrets that a pod template takes its configuration from.
package references

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// Kind is ConfigMap or Secret.
type Kind string

// The kinds of objects that hold configuration.
const (
	ConfigMap Kind = "ConfigMap"
	Secret    Kind = "Secret"
)

// Reference is one place in a template that names such an object.
type Reference struct {
	Kind Kind
	// Name points into the template.
	Name     *string
	Optional bool
	// Keys is empty if the pods get all keys.
	Keys []string
}

// Of lists the references in env, envFrom, volumes and projected volumes. The template may be nil.
func Of(template *corev1.PodTemplateSpec) (found []Reference) {
	if template == nil {
		return nil
	}
	add := func(kind Kind, name *string, optional *bool, items ...corev1.KeyToPath) {
		ref := Reference{Kind: kind, Name: name, Optional: ptr.Deref(optional, false)}
		for _, item := range items {
			ref.Keys = append(ref.Keys, item.Key)
		}
		found = append(found, ref)
	}
	// The copies of these loops still point to the template's own references.
	for _, container := range slices.Concat(template.Spec.InitContainers, template.Spec.Containers) {
		for _, from := range container.EnvFrom {
			if ref := from.ConfigMapRef; ref != nil {
				add(ConfigMap, &ref.Name, ref.Optional)
			}
			if ref := from.SecretRef; ref != nil {
				add(Secret, &ref.Name, ref.Optional)
			}
		}
		for _, variable := range container.Env {
			from := ptr.Deref(variable.ValueFrom, corev1.EnvVarSource{})
			if ref := from.ConfigMapKeyRef; ref != nil {
				add(ConfigMap, &ref.Name, ref.Optional, corev1.KeyToPath{Key: ref.Key})
			}
			if ref := from.SecretKeyRef; ref != nil {
				add(Secret, &ref.Name, ref.Optional, corev1.KeyToPath{Key: ref.Key})
			}
		}
	}
	for _, volume := range template.Spec.Volumes {
		if ref := volume.ConfigMap; ref != nil {
			add(ConfigMap, &ref.Name, ref.Optional, ref.Items...)
		}
		if ref := volume.Secret; ref != nil {
			add(Secret, &ref.SecretName, ref.Optional, ref.Items...)
		}
		for _, part := range ptr.Deref(volume.Projected, corev1.ProjectedVolumeSource{}).Sources {
			if ref := part.ConfigMap; ref != nil {
				add(ConfigMap, &ref.Name, ref.Optional, ref.Items...)
			}
			if ref := part.Secret; ref != nil {
				add(Secret, &ref.Name, ref.Optional, ref.Items...)
			}
		}
	}
	return found
}
