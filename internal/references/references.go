// Package references finds the ConfigMaps and Secrets that a pod template takes its configuration from.
package references

import (
	"cmp"
	"maps"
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

// Object is a ConfigMap or Secret of the template's namespace.
type Object struct {
	Kind Kind
	Name string
}

func (o Object) String() string { return string(o.Kind) + " " + o.Name }

// Object is what the reference names.
func (r Reference) Object() Object { return Object{r.Kind, *r.Name} }

// Renames maps the objects of a config's template to the other names, if any, that a revision's template has for them.
func Renames(original, renamed *corev1.PodTemplateSpec) map[Object]string {
	renames, before, after := map[Object]string{}, Of(original), Of(renamed)
	if len(before) != len(after) {
		return renames
	}
	for i, ref := range before {
		if ref.Kind == after[i].Kind && *ref.Name != *after[i].Name {
			renames[ref.Object()] = *after[i].Name
		}
	}
	return renames
}

// Rename changes the template in place.
func Rename(template *corev1.PodTemplateSpec, renames map[Object]string) {
	for _, ref := range Of(template) {
		*ref.Name = cmp.Or(renames[ref.Object()], *ref.Name)
	}
}

// Claims lists the PersistentVolumeClaims that the template's volumes name.
func Claims(template *corev1.PodTemplateSpec) (names []string) {
	for _, volume := range ptr.Deref(template, corev1.PodTemplateSpec{}).Spec.Volumes {
		if claim := volume.PersistentVolumeClaim; claim != nil {
			names = append(names, claim.ClaimName)
		}
	}
	return names
}

// Required maps the objects that a template refers to, to whether its pods need them to start.
func Required(template *corev1.PodTemplateSpec) map[Object]bool {
	required := map[Object]bool{}
	for _, ref := range Of(template) {
		required[ref.Object()] = required[ref.Object()] || !ref.Optional
	}
	return required
}

// Sorted lists a map's objects by kind and name.
func Sorted(objects map[Object]bool) []Object {
	return slices.SortedFunc(maps.Keys(objects), func(a, b Object) int { return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name)) })
}
