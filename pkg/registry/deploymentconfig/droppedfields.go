package deploymentconfig

import (
	"reflect"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// droppedFields lists the paths that were sent to the host and are missing from its response. The host silently
// drops fields that it is too old to know, and fields whose feature gate is off.
func droppedFields(sent, accepted *corev1.PodTemplateSpec) []string {
	return missingFields(reflect.ValueOf(sent.Spec), reflect.ValueOf(accepted.Spec), field.NewPath("template", "spec"))
}

func missingFields(sent, accepted reflect.Value, at *field.Path) (missing []string) {
	switch kind := sent.Kind(); {
	case sent.IsZero() || (kind == reflect.Slice || kind == reflect.Map) && sent.Len() == 0:
	case kind == reflect.Struct:
		for member := range sent.Type().Fields() {
			name, _, _ := strings.Cut(member.Tag.Get("json"), ",")
			child := at
			if name != "" {
				child = at.Child(name)
			}
			if name != "" || member.Anonymous {
				missing = append(missing, missingFields(sent.FieldByIndex(member.Index), accepted.FieldByIndex(member.Index), child)...)
			}
		}
	case accepted.IsZero():
		return []string{at.String()}
	case kind == reflect.Pointer:
		return missingFields(sent.Elem(), accepted.Elem(), at)
	case kind == reflect.Slice && sent.Len() == accepted.Len():
		for i := range sent.Len() {
			missing = append(missing, missingFields(sent.Index(i), accepted.Index(i), at.Index(i))...)
		}
	}
	return missing
}
