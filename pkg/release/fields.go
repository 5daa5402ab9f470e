package release

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation/field"
	strictjson "sigs.k8s.io/json"
)

func (p *parser) add(err *field.Error) { p.errs = append(p.errs, err) }

func (p *parser) require(holds bool, at *field.Path, why string) {
	if !holds {
		p.add(field.Required(at, why))
	}
}

// decode reports whether the document has only the struct's fields, each of its type.
func (p *parser) decode(document []byte, into any, at *field.Path) bool {
	unknown, err := strictjson.UnmarshalStrict(document, into)
	if mismatch := (*json.UnmarshalTypeError)(nil); errors.As(err, &mismatch) {
		if mismatch.Field != "" {
			at = at.Child(mismatch.Field)
		}
		p.add(field.TypeInvalid(at, field.OmitValueType{}, fmt.Sprintf("must be %s, not %s", describe(mismatch.Type), mismatch.Value)))
	} else if err != nil {
		p.add(field.Invalid(at, field.OmitValueType{}, err.Error()))
	}
	for _, each := range unknown {
		if named := strictjson.FieldError(nil); errors.As(each, &named) {
			p.add(field.Forbidden(at.Child(named.FieldPath()), "unknown field"))
		}
	}
	return err == nil && len(unknown) == 0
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

func (p *parser) atMost(limit int, items []json.RawMessage, at *field.Path) []json.RawMessage {
	if len(items) > limit {
		p.add(field.TooMany(at, len(items), limit))
		return nil
	}
	return items
}

func (p *parser) name(name string, problemsOf func(string) []string, at *field.Path) {
	if problems := problemsOf(name); name != "" && len(problems) > 0 {
		p.add(field.Invalid(at, name, strings.Join(problems, "; ")))
	}
}

func (p *parser) duration(text *string, unset, least, most time.Duration, at *field.Path) time.Duration {
	if text == nil {
		return unset
	}
	span, err := time.ParseDuration(*text)
	if err != nil || span < least || span > most {
		p.add(field.Invalid(at, *text, fmt.Sprintf(`must be a duration from %s to %.0fh, such as "30s" or "5m"`, least, most.Hours())))
	}
	return span
}
