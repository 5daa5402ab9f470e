package migrate

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"

	projectv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/project/v1"
	routev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/route/v1"
	templatev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/template/v1"
)

// shapeOf is the Go type that says what an object's fields are.
func shapeOf(o Object) reflect.Type {
	version := currentVersion(o)
	switch {
	case o.is("Route"):
		return reflect.TypeFor[routev1.Route]()
	case o.is("ProjectRequest"):
		return reflect.TypeFor[projectv1.ProjectRequest]()
	case o.is("Template"):
		return reflect.TypeFor[templatev1.Template]()
	case strings.HasSuffix(o.kind(), "Role") && o.ofOpenShift(), strings.HasSuffix(o.kind(), "RoleBinding") && o.ofOpenShift():
		version = rbacv1.SchemeGroupVersion.String()
	}
	return cmp.Or(knownTypes.AllKnownTypes()[schema.FromAPIVersionAndKind(version, o.kind())], reflect.TypeFor[metav1.PartialObjectMetadata]())
}

// coerce corrects the case of keys and the types of scalars to match the object's schema, as old API servers did.
// It leaves what it cannot convert for fitSchema to refuse.
func (im *importer) coerce(o Object) {
	c, written := coercion{notes: &im.notes, object: o}, o.keyInAnyCase("objects")
	c.value(map[string]any(o.fields), reflect.TypeFor[metav1.TypeMeta](), o.place, "")
	c.value(map[string]any(o.fields), shapeOf(o), o.place, "")
	if !o.is("Template") {
		return
	}
	list := o.derived(nil)
	list.place = o.place.child(written)
	objects, _ := open(nil, list, o.fields["objects"], "") // im.process reports the error.
	for _, inner := range objects {
		im.coerce(inner)
	}
}

type coercion struct {
	*notes
	object Object
}

func (c coercion) value(value any, kind reflect.Type, at place, path string) any {
	for kind.Kind() == reflect.Pointer {
		kind = kind.Elem()
	}
	switch value := value.(type) {
	case nil:
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if kind.Kind() == reflect.Map {
				value[key] = c.value(value[key], kind.Elem(), at.child(key), path+"["+key+"]")
			} else if kind.Kind() == reflect.Struct && !hasOwnFormat(kind) {
				c.field(value, key, jsonFields(kind), at, path)
			}
		}
	case []any:
		for i := 0; i < len(value) && kind.Kind() == reflect.Slice; i++ {
			value[i] = c.value(value[i], kind.Elem(), at.child(strconv.Itoa(i)), fmt.Sprintf("%s[%d]", path, i))
		}
	case string:
		if parsed, what := parseAs(kind, value, path); parsed != nil {
			c.add(Changed, c.object, path, "its text is now %s", what)
			return parsed
		}
	default:
		if kind.Kind() == reflect.String || kind == reflect.TypeFor[[]byte]() {
			c.add(Changed, c.object, path, "it is now text")
			return at.spelling(value)
		}
	}
	return value
}

func (c coercion) field(parent map[string]any, written string, known map[string]reflect.Type, at place, path string) {
	key := written
	for name := range known {
		if known[written] == nil && strings.EqualFold(name, written) && (parent[name] == nil || reflect.DeepEqual(parent[name], parent[written])) {
			key, parent[name] = name, parent[written]
			delete(parent, written)
			c.add(Changed, c.object, join(path, written), "it is taken as %s", name)
			break
		}
	}
	if known[key] != nil {
		parent[key] = c.value(parent[key], known[key], at.child(written), join(path, key))
	}
}

var booleans = map[string]bool{"true": true, "yes": true, "on": true, "1": true, "false": false, "no": false, "off": false, "0": false}

// parseAs returns nil unless the field is a number or a boolean, and the text is one.
func parseAs(kind reflect.Type, text, path string) (_ any, what string) {
	text = strings.ToLower(strings.TrimSpace(text))
	switch {
	case kind.Kind() == reflect.Bool:
		if flag, known := booleans[text]; known {
			return flag, "a boolean"
		}
	case kind.Kind() == reflect.Int32, kind.Kind() == reflect.Int64, kind == reflect.TypeFor[intstr.IntOrString]():
		base := 10
		if strings.HasSuffix(strings.ToLower(path), "mode") && strings.HasPrefix(text, "0") {
			base = 0 // The permissions of a file.
		}
		if number, err := strconv.ParseInt(text, base, 64); err == nil {
			return number, "a number"
		}
	}
	return nil, ""
}
