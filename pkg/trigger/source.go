package trigger

import (
	"k8s.io/apimachinery/pkg/util/sets"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/references"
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
	for object, needed := range references.Required(spec.Template) {
		required[Source{SourceKind(object.Kind), object.Name}] = needed
	}
	return required
}

// UsedKeys maps each source of which the template uses only some keys, to those keys in sorted order.
func UsedKeys(spec *appsv1.DeploymentConfigSpec) map[Source][]string {
	used, whole := map[Source][]string{}, sets.New[Source]()
	for _, ref := range references.Of(spec.Template) {
		source := Source{SourceKind(ref.Kind), *ref.Name}
		if used[source] = append(used[source], ref.Keys...); len(ref.Keys) == 0 {
			whole.Insert(source)
		}
	}
	for source, keys := range used {
		if used[source] = sets.List(sets.New(keys...)); whole.Has(source) {
			delete(used, source)
		}
	}
	return used
}
