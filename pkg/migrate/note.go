package migrate

import (
	"fmt"
	"slices"
	"strings"
)

// Action is what a note is about.
type Action string

// Supply is something that the user has yet to provide.
const (
	Changed Action = "changed"
	LeftOut Action = "left out"
	Warning Action = "warning"
	Supply  Action = "to supply"
)

// Note is one line of the report. It never holds a parameter's or a Secret's value.
type Note struct {
	Action  Action `json:"action"`
	File    string `json:"file,omitempty"`
	Object  string `json:"object,omitempty"`
	Field   string `json:"field,omitempty"`
	Message string `json:"message"`
}

func (n Note) String() string {
	parts := []string{string(n.Action), n.File, n.Object, n.Field, n.Message}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ": ")
}

type notes []Note

func (n *notes) add(action Action, o Object, field, format string, args ...any) {
	*n = append(*n, Note{Action: action, File: o.File, Object: o.String(), Field: field, Message: fmt.Sprintf(format, args...)})
}

// drop removes those of the keys that are there, and says why.
func (n *notes) drop(o Object, parent fields, path, why string, keys ...string) {
	for _, key := range keys {
		if parent.has(key) {
			n.add(LeftOut, o, join(path, key), "%s", why)
		}
		delete(parent, key)
	}
}

func join(path, key string) string { return strings.TrimPrefix(path+"."+key, ".") }
