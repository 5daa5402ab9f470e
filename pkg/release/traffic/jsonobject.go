package traffic

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
)

// jsonObject is a rule, a match or a backend. It keeps the fields that this release does not know.
type jsonObject map[string]json.RawMessage

func (o jsonObject) list(key string) []jsonObject { return Decode[[]jsonObject](o[key]) }

// with returns a copy that has this value, or lacks the key if the value is nil.
func (o jsonObject) with(key string, value json.RawMessage) jsonObject {
	changed := jsonObject{}
	maps.Copy(changed, o)
	if changed[key] = value; value == nil {
		delete(changed, key)
	}
	return changed
}

func (o jsonObject) sameIn(other jsonObject, keys ...string) bool {
	return !slices.ContainsFunc(keys, func(key string) bool { return !bytes.Equal(o[key], other[key]) })
}
