// Package fields reads the fields of a release plan, and collects each mistake with its path.
package fields

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
	strictjson "sigs.k8s.io/json"
)

// LongestWait bounds the durations of a plan.
const LongestWait = 30 * 24 * time.Hour

// Parser collects the mistakes of one plan. The zero value is ready.
type Parser struct{ Errors field.ErrorList }

// Add records a mistake.
func (p *Parser) Add(err *field.Error) { p.Errors = append(p.Errors, err) }

// Require records a missing field unless holds is true.
func (p *Parser) Require(holds bool, at *field.Path, why string) {
	if !holds {
		p.Add(field.Required(at, why))
	}
}

// Decode fills a struct, and reports whether each field of the document is known and has the right type.
// The fields named by others are known too. The caller reads them with Raw.
func (p *Parser) Decode(document []byte, into any, at *field.Path, others ...string) bool {
	known := len(p.Errors)
	unknown, err := strictjson.UnmarshalStrict(document, into)
	if mismatch := (*json.UnmarshalTypeError)(nil); errors.As(err, &mismatch) {
		if mismatch.Field != "" {
			at = at.Child(mismatch.Field)
		}
		p.Add(field.TypeInvalid(at, field.OmitValueType{}, fmt.Sprintf("must be %s, not %s", describe(mismatch.Type), mismatch.Value)))
	} else if err != nil {
		p.Add(field.Invalid(at, field.OmitValueType{}, err.Error()))
	}
	for _, each := range unknown {
		if named := strictjson.FieldError(nil); errors.As(each, &named) && !slices.Contains(others, named.FieldPath()) {
			p.Add(field.Forbidden(at.Child(named.FieldPath()), "unknown field"))
		}
	}
	return len(p.Errors) == known
}

// Raw returns a field of a document that Decode has accepted, or nil if it is absent or null.
func Raw(document []byte, key string) []byte {
	var values map[string]*json.RawMessage
	utilruntime.Must(json.Unmarshal(document, &values))
	return ptr.Deref(values[key], nil)
}

func describe(goType reflect.Type) string {
	switch goType.Kind() {
	case reflect.Struct:
		return "an object"
	case reflect.Slice:
		return "a list"
	case reflect.Bool:
		return "true or false"
	case reflect.String:
		return "a string"
	case reflect.Float64:
		return "a number"
	}
	return "a whole number from 0 up"
}

// AtMost returns the items, or none if there are too many.
func (p *Parser) AtMost(limit int, items []json.RawMessage, at *field.Path) []json.RawMessage {
	if len(items) > limit {
		p.Add(field.TooMany(at, len(items), limit))
		return nil
	}
	return items
}

// Name validates a name, unless it is empty.
func (p *Parser) Name(name string, problemsOf func(string) []string, at *field.Path) {
	if problems := problemsOf(name); name != "" && len(problems) > 0 {
		p.Add(field.Invalid(at, name, strings.Join(problems, "; ")))
	}
}

// Duration parses a duration from least to most. It returns unset for nil.
func (p *Parser) Duration(text *string, unset, least, most time.Duration, at *field.Path) time.Duration {
	if text == nil {
		return unset
	}
	span, err := time.ParseDuration(*text)
	if err != nil || span < least || span > most {
		p.Add(field.Invalid(at, *text, fmt.Sprintf(`must be a duration from %s to %.0fh, such as "30s" or "5m"`, least, most.Hours())))
	}
	return span
}
