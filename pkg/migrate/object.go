// Package migrate turns what was written for OpenShift into manifests for any cluster, and a config into a
// Deployment. Its functions are pure: they need no cluster, and say in notes what they changed or left out.
package migrate

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
)

// fields is a JSON object. Manifests stay in this form, so that kinds we do not know pass through whole
// and those we do gain no field that their author did not write.
type fields map[string]any

// at returns the object at a path, or nil, which reads as empty.
func (f fields) at(path ...string) fields {
	for _, key := range path {
		f, _ = f[key].(map[string]any)
	}
	return f
}

// ensure is at for writing: it makes the objects that are missing.
func (f fields) ensure(path ...string) fields {
	for _, key := range path {
		if f.at(key) == nil {
			f[key] = map[string]any{}
		}
		f = f.at(key)
	}
	return f
}

func (f fields) text(key string) string {
	text, _ := f[key].(string)
	return text
}

func (f fields) flag(key string) bool { return f[key] == true }

func (f fields) has(key string) bool { return f[key] != nil }

// each returns the objects of a list.
func (f fields) each(key string) []fields {
	var found []fields
	items, _ := f[key].([]any)
	for _, item := range items {
		if object, ok := item.(map[string]any); ok {
			found = append(found, object)
		}
	}
	return found
}

// texts returns the strings of a list.
func (f fields) texts(key string) []string {
	found, _, _ := unstructured.NestedStringSlice(f, key)
	return found
}

func (f fields) setEach(key string, objects []fields) {
	items := make([]any, len(objects))
	for i, object := range objects {
		items[i] = map[string]any(object)
	}
	f[key] = items
}

func (f fields) setTexts(key string, texts []string) {
	utilruntime.Must(unstructured.SetNestedStringSlice(f, texts, key)) // Only a path through other values fails.
}

// Object is a manifest, and the file that it came from.
type Object struct {
	File string
	fields
	// place is the object's position in its file. It is zero for a derived object.
	place place
	// charted says that Helm has rendered it.
	charted bool
}

// derived returns an object that is made from this one.
func (o Object) derived(content fields) Object {
	return Object{File: o.File, fields: content, charted: o.charted}
}

// Unstructured shares the object's fields.
func (o Object) Unstructured() *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: o.fields}
}

func (o Object) kind() string { return o.text("kind") }

func (o Object) name() string { return o.at("metadata").text("name") }

func (o Object) namespace() string { return o.at("metadata").text("namespace") }

func (o Object) group() string { return o.Unstructured().GroupVersionKind().Group }

// is reports whether the object is OpenShift's of this kind, under its own group or the old v1.
func (o Object) is(kind string) bool {
	return o.kind() == kind && (o.group() == "" || strings.HasSuffix(o.group(), ".openshift.io"))
}

// ofOpenShift reports whether no other cluster takes the object as it is.
func (o Object) ofOpenShift() bool {
	return strings.HasSuffix(o.group(), ".openshift.io") || o.group() == "" && (legacyKinds.Has(o.kind()) || slices.Contains(convertedKinds, o.kind()))
}

func (o Object) String() string { return o.kind() + "/" + o.name() }

// fieldError is an error in one field of an object.
type fieldError struct {
	object Object
	field  string
	err    error
}

func (e fieldError) Error() string {
	return fmt.Sprintf("%s: %s: %s: %v", e.object.File, e.object, e.field, e.err)
}

func (e fieldError) Unwrap() error { return e.err }

func (o Object) errorf(field, format string, args ...any) fieldError {
	return fieldError{o, field, fmt.Errorf(format, args...)}
}

// podSpec returns the spec of the pods that a workload makes, with its path, or nil for other objects.
func (o Object) podSpec() (fields, string) {
	path := []string{"spec", "template", "spec"}
	switch o.kind() {
	case "Pod":
		path = path[:1]
	case "CronJob":
		path = append([]string{"spec", "jobTemplate"}, path...)
	case "DeploymentConfig", "Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController", "Job":
	default:
		return nil, ""
	}
	return o.at(path...), strings.Join(path, ".")
}

// containers yields a workload's containers and init containers by their paths.
func (o Object) containers(yield func(string, fields) bool) {
	pod, path := o.podSpec()
	for _, list := range []string{"containers", "initContainers"} {
		for i, container := range pod.each(list) {
			if !yield(fmt.Sprintf("%s.%s[%d]", path, list, i), container) {
				return
			}
		}
	}
}

// eachText calls visit for every string within a value, in the order of their paths.
func eachText(value any, path string, visit func(path, text string)) {
	switch value := value.(type) {
	case string:
		visit(path, value)
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			eachText(value[key], join(path, key), visit)
		}
	case []any:
		for i, item := range value {
			eachText(item, fmt.Sprintf("%s[%d]", path, i), visit)
		}
	}
}
