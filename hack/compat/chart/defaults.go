package chart

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/kube-openapi/pkg/validation/spec"
)

// changedDefaults descends only into objects whose keys the released schema names. Others, such as resources,
// reach the pod whole, so a key added to one is a changed default. Both values come from YAMLToJSON, which sorts keys.
func changedDefaults(path string, schema spec.Schema, released, current json.RawMessage) ([]string, error) {
	// Helm treats a missing key as null.
	before, after := cmp.Or(string(released), "null"), cmp.Or(string(current), "null")
	if len(schema.Properties) == 0 {
		if before == after {
			return nil, nil
		}
		return []string{fmt.Sprintf("%s: default changed from %s to %s", path, before, after)}, nil
	}

	var releasedFields, currentFields map[string]json.RawMessage
	if err := errors.Join(json.Unmarshal([]byte(before), &releasedFields), json.Unmarshal([]byte(after), &currentFields)); err != nil {
		return nil, fmt.Errorf("the default of %q must be an object: %w", path, err)
	}
	var breaks []string
	for _, key := range slices.Sorted(maps.Keys(schema.Properties)) {
		changed, err := changedDefaults(child(path, key), schema.Properties[key], releasedFields[key], currentFields[key])
		if err != nil {
			return nil, err
		}
		breaks = append(breaks, changed...)
	}
	return breaks, nil
}
