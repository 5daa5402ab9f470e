package chart

import (
	"cmp"
	"fmt"
	"reflect"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"
	"k8s.io/utils/ptr"
)

// narrowings lists the ways in which the current schema may refuse a value that the released one accepts.
// A change that it cannot prove harmless, such as another pattern, counts as one.
func narrowings(path string, released, current spec.Schema) []string {
	var breaks []string
	report := func(format string, args ...any) {
		breaks = append(breaks, cmp.Or(path, "the root")+": "+fmt.Sprintf(format, args...))
	}
	if rest := uncompared(current); !reflect.DeepEqual(rest, uncompared(spec.Schema{})) && !reflect.DeepEqual(rest, uncompared(released)) {
		report("the schema has a new or changed keyword that hack/compat cannot compare")
	}
	if len(released.Enum) > 0 {
		for _, value := range released.Enum {
			if validate.AgainstSchema(&current, value, strfmt.Default) != nil {
				report("%v is no longer accepted", value)
			}
		}
		return breaks
	}

	if len(current.Enum) > 0 {
		report("now limited to %v", current.Enum)
	}
	if !coversTypes(released.Type, current.Type) {
		report("type narrowed from %v to %v", released.Type, current.Type)
	}
	if current.Pattern != "" && current.Pattern != released.Pattern {
		report("pattern changed from %q to %q", released.Pattern, current.Pattern)
	}
	if raised(released.Minimum, current.Minimum) {
		report("minimum raised to %v", *current.Minimum)
	}
	if lowered(released.Maximum, current.Maximum) {
		report("maximum lowered to %v", *current.Maximum)
	}
	if raised(released.MinLength, current.MinLength) {
		report("minLength raised to %v", *current.MinLength)
	}
	for _, key := range sets.List(sets.New(current.Required...).Delete(released.Required...)) {
		report("%s is now required", key)
	}
	if current.Items != nil {
		breaks = append(breaks, narrowings(path+"[]", itemSchema(released), itemSchema(current))...)
	}
	return append(breaks, narrowedProperties(path, released, current)...)
}

func narrowedProperties(path string, released, current spec.Schema) []string {
	keys := sets.KeySet(released.Properties).Union(sets.KeySet(current.Properties))
	if current.AdditionalProperties != nil {
		keys.Insert("*") // Stands for every key that neither schema names.
	}
	var breaks []string
	for _, key := range sets.List(keys) {
		before, wasAccepted := propertySchema(released, key)
		after, accepted := propertySchema(current, key)
		if wasAccepted && accepted {
			breaks = append(breaks, narrowings(child(path, key), before, after)...)
		} else if wasAccepted {
			breaks = append(breaks, child(path, key)+": no longer accepted")
		}
	}
	return breaks
}

func propertySchema(object spec.Schema, key string) (schema spec.Schema, accepted bool) {
	if schema, named := object.Properties[key]; named {
		return schema, true
	}
	additional := ptr.Deref(object.AdditionalProperties, spec.SchemaOrBool{Allows: true})
	return ptr.Deref(additional.Schema, spec.Schema{}), additional.Allows
}

func itemSchema(array spec.Schema) spec.Schema {
	return ptr.Deref(ptr.Deref(array.Items, spec.SchemaOrArray{}).Schema, spec.Schema{})
}

// coversTypes reports whether current allows every type that released does. An empty list allows all.
func coversTypes(released, current spec.StringOrArray) bool {
	allowed := sets.New(current...)
	if allowed.Has("number") {
		allowed.Insert("integer")
	}
	return len(current) == 0 || len(released) > 0 && allowed.HasAll(released...)
}

func raised[T cmp.Ordered](released, current *T) bool {
	return current != nil && (released == nil || *current > *released)
}

func lowered[T cmp.Ordered](released, current *T) bool {
	return current != nil && (released == nil || *current < *released)
}

// uncompared is the schema without the keywords that narrowings compares, and without those that refuse nothing.
func uncompared(s spec.Schema) spec.Schema {
	s.Type, s.Enum, s.Pattern, s.Minimum, s.Maximum, s.MinLength = nil, nil, "", nil, nil, nil
	s.Required, s.Properties, s.AdditionalProperties = nil, nil, nil
	if s.Items != nil && s.Items.Schema != nil {
		s.Items = nil
	}
	s.Schema, s.Title, s.Description, s.Default = "", "", "", nil
	return s
}
