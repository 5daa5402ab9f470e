package migrate

import (
	"cmp"
	"path/filepath"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// index finds the objects that others refer to. Where a repository has several of one name, the nearest counts.
type index struct {
	namespace string
	objects   map[indexKey]Object
	// moved indexes the same objects' specs under the target namespace.
	moved map[indexKey]Object
	// serving has the revision that runs, by the key of its config.
	serving         map[indexKey]Object
	filesWithConfig sets.Set[string]
	// registryHosts are external hosts of the old cluster's registry.
	registryHosts sets.Set[string]
}

// indexKey's scope is a file or a folder around the object, or empty for the whole input.
type indexKey struct{ scope, kind, namespace, name string }

func newIndex(input []Object, namespace string) *index {
	x := &index{
		namespace: namespace, objects: map[indexKey]Object{}, moved: map[indexKey]Object{}, serving: map[indexKey]Object{},
		filesWithConfig: sets.New[string](), registryHosts: sets.New[string](),
	}
	for _, o := range input {
		x.registryHosts.Insert(registryHostOf(o))
		annotations, size := o.at("metadata", "annotations"), o.at("spec")["replicas"]
		switch {
		case o.is("DeploymentConfig"):
			x.filesWithConfig.Insert(o.File)
		case o.is("ReplicationController") && annotations.text(revision.PhaseAnnotation) == string(revision.Complete) && size != nil && size != int64(0):
			x.put(x.serving, o, annotations.text(revision.ConfigAnnotation), true)
		case o.is("Service") || o.is("ImageStream"):
			x.put(x.objects, o, o.name(), false)
			x.put(x.moved, o.derived(fields{"kind": o.kind(), "spec": o.fields["spec"]}), o.name(), false)
		}
	}
	return x
}

func scopesOf(file string) (scopes []string) {
	for ; !slices.Contains(scopes, file); file = filepath.Dir(file) {
		scopes = append(scopes, file)
	}
	return append(scopes, "")
}

func (x *index) put(into map[indexKey]Object, o Object, name string, replace bool) {
	for _, scope := range scopesOf(o.File) {
		if key := (indexKey{scope, o.kind(), cmp.Or(o.namespace(), x.namespace), name}); replace || into[key].fields == nil {
			into[key] = o
		}
	}
}

func (x *index) get(from map[indexKey]Object, near Object, kind, namespace, name string) (Object, bool) {
	for _, scope := range scopesOf(near.File) {
		if found, known := from[indexKey{scope, kind, cmp.Or(namespace, x.namespace), name}]; known {
			return found, true
		}
	}
	return Object{}, false
}

// find returns the Service or ImageStream of this name that an object would mean.
func (x *index) find(near Object, kind, namespace, name string) (Object, bool) {
	found, known := x.get(x.objects, near, kind, namespace, name)
	if !known && kind == "Service" && x.namespace != "" {
		return x.get(x.moved, near, kind, "", name)
	}
	return found, known
}

func (x *index) servingRevision(config Object) (Object, bool) {
	return x.get(x.serving, config, "ReplicationController", config.namespace(), config.name())
}
