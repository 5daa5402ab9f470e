// Package references finds the ConfigMaps and Secrets that a pod template takes its configuration from.
package references

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
)

// Kind is ConfigMap or Secret.
type Kind string

// The kinds of objects that hold configuration.
const (
	ConfigMap Kind = "ConfigMap"
	Secret    Kind = "Secret"
)

// Kinds lists both.
var Kinds = []Kind{ConfigMap, Secret}

// Resource is where objects of the kind are served.
func (k Kind) Resource() schema.GroupVersionResource {
	return corev1.SchemeGroupVersion.WithResource(strings.ToLower(string(k)) + "s")
}

// Reference is one place in a template that names such an object.
type Reference struct {
	Kind Kind
	// Name points into the template.
	Name     *string
	Optional bool
	// Keys is empty if the pods get all keys.
	Keys []string
	// Place is the volume, the variable or the container's envFrom.
	Place string
	// AfterInit says that the reference is in a container that starts after an init container.
	AfterInit bool
}

// Of lists the references in env, envFrom, volumes and projected volumes. The template may be nil.
func Of(template *corev1.PodTemplateSpec) (found []Reference) {
	if template == nil {
		return nil
	}
	var (
		place     string
		afterInit bool
	)
	add := func(kind Kind, name *string, optional *bool, items ...corev1.KeyToPath) {
		ref := Reference{Kind: kind, Name: name, Optional: ptr.Deref(optional, false), Place: place, AfterInit: afterInit}
		for _, item := range items {
			ref.Keys = append(ref.Keys, item.Key)
		}
		found = append(found, ref)
	}
	// The loop variables are shallow copies, so their pointers still lead into the template.
	for i, container := range slices.Concat(template.Spec.InitContainers, template.Spec.Containers) {
		place, afterInit = container.Name+"/", i > 0 && len(template.Spec.InitContainers) > 0
		for _, from := range container.EnvFrom {
			if ref := from.ConfigMapRef; ref != nil {
				add(ConfigMap, &ref.Name, ref.Optional)
			}
			if ref := from.SecretRef; ref != nil {
				add(Secret, &ref.Name, ref.Optional)
			}
		}
		for _, variable := range container.Env {
			if variable.ValueFrom == nil {
				continue
			}
			place = container.Name + "/" + variable.Name
			from := variable.ValueFrom
			if ref := from.ConfigMapKeyRef; ref != nil {
				add(ConfigMap, &ref.Name, ref.Optional, corev1.KeyToPath{Key: ref.Key})
			}
			if ref := from.SecretKeyRef; ref != nil {
				add(Secret, &ref.Name, ref.Optional, corev1.KeyToPath{Key: ref.Key})
			}
		}
	}
	for _, volume := range template.Spec.Volumes {
		place, afterInit = volume.Name, false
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

// Required has an entry for each object that the template refers to. It is true if the pods cannot start without the object.
func Required(template *corev1.PodTemplateSpec) map[Object]bool {
	required := map[Object]bool{}
	for _, ref := range Of(template) {
		required[ref.Object()] = required[ref.Object()] || !ref.Optional
	}
	return required
}

// NeededKeys lists the keys of an object that the template's pods cannot start without.
func NeededKeys(template *corev1.PodTemplateSpec, object Object) []string {
	keys := sets.New[string]()
	for _, ref := range Of(template) {
		if !ref.Optional && ref.Object() == object {
			keys.Insert(ref.Keys...)
		}
	}
	return sets.List(keys)
}

// UsedKeys returns the sorted keys that the template uses of each object. An object that it uses whole has no entry.
func UsedKeys(template *corev1.PodTemplateSpec) map[Object][]string {
	used, whole := map[Object][]string{}, sets.New[Object]()
	for _, ref := range Of(template) {
		object := ref.Object()
		if used[object] = append(used[object], ref.Keys...); len(ref.Keys) == 0 {
			whole.Insert(object)
		}
	}
	for object, keys := range used {
		if used[object] = sets.List(sets.New(keys...)); whole.Has(object) {
			delete(used, object)
		}
	}
	return used
}

// Sorted lists a map's objects by kind and name.
func Sorted[Value bool | string](objects map[Object]Value) []Object {
	return slices.SortedFunc(maps.Keys(objects), func(a, b Object) int { return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name)) })
}
