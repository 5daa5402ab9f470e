package migrate

import (
	"errors"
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
	// Cause is set for what is to supply.
	Cause Cause `json:"cause,omitempty"`
}

// Cause sorts what is to supply, and the files that fail, for a summary.
type Cause string

// What has to be supplied.
const (
	NeedsHost          Cause = "host name"
	NeedsTLS           Cause = "TLS"
	NeedsProtection    Cause = "protection of a Route"
	NeedsRouting       Cause = "routing"
	NeedsImage         Cause = "image"
	NeedsBuild         Cause = "build"
	NeedsCertificate   Cause = "certificate or CA bundle"
	NeedsLogin         Cause = "OAuth login"
	NeedsNetworkPolicy Cause = "NetworkPolicy"
	NeedsPrivileges    Cause = "SCC"
	NeedsData          Cause = "data of a claim"
	NeedsNamespace     Cause = "namespace"
)

// Why a file fails.
const (
	Unrendered       Cause = "unrendered Helm template"
	MissingParameter Cause = "missing parameter"
	InvalidFile      Cause = "invalid file"
)

// CauseOf sorts an error of Read or ImportEach.
func CauseOf(err error) Cause {
	switch {
	case errors.Is(err, ErrUnrendered):
		return Unrendered
	case errors.Is(err, errRequired):
		return MissingParameter
	}
	return InvalidFile
}

func (n Note) String() string {
	parts := []string{string(n.Action), n.File, n.Object, n.Field, n.Message}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ": ")
}

type notes []Note

func (n *notes) add(action Action, o Object, field, format string, args ...any) {
	*n = append(*n, Note{Action: action, File: o.File, Object: o.String(), Field: field, Message: fmt.Sprintf(format, args...)})
}

func (n *notes) supply(cause Cause, o Object, field, format string, args ...any) {
	n.add(Supply, o, field, format, args...)
	(*n)[len(*n)-1].Cause = cause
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
