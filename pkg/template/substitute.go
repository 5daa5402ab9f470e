package migrate

import (
	"regexp"
	"strconv"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"
)

var (
	textReference  = regexp.MustCompile(`\$\{([a-zA-Z0-9_]+)\}`)
	anyReference   = regexp.MustCompile(`\$\{\{?[a-zA-Z0-9_]+\}`)
	valueReference = regexp.MustCompile(`^\$\{\{([a-zA-Z0-9_]+)\}\}$`)
)

// valueCost is what a field or a list item counts as, beside its text.
const valueCost = 64

// substitution fills in a Template's parameters. A value is never searched for further references.
type substitution struct {
	values map[string]string
	// budget is the bytes that values may still add. Once it is negative, references stay as they are.
	budget int
}

// apply returns a copy.
func (s *substitution) apply(node any) any {
	switch node := node.(type) {
	case map[string]any:
		filled := make(map[string]any, len(node))
		for key, child := range node {
			filled[s.fill(key)] = s.apply(child)
		}
		return filled
	case []any:
		filled := make([]any, len(node))
		for i, child := range node {
			filled[i] = s.apply(child)
		}
		return filled
	case string:
		match := valueReference.FindStringSubmatch(node)
		if match == nil {
			return s.fill(node)
		}
		value, known := s.take(match[1])
		if s.budget -= valueCost * (strings.Count(value, ",") + strings.Count(value, "[") + strings.Count(value, "{")); !known || s.budget < 0 {
			return node
		}
		var parsed any
		if utiljson.Unmarshal([]byte(value), &parsed) != nil {
			return value
		}
		// A version such as 1.10 must reach a text field whole. In a numeric field the text is coerced.
		if number, isFloat := parsed.(float64); isFloat && strconv.FormatFloat(number, 'f', -1, 64) != value {
			return value
		}
		return parsed
	}
	return node
}

func (s *substitution) fill(text string) string {
	return textReference.ReplaceAllStringFunc(text, func(reference string) string {
		if value, known := s.take(reference[2 : len(reference)-1]); known {
			return value
		}
		return reference
	})
}

func (s *substitution) take(name string) (value string, known bool) {
	value, known = s.values[name]
	s.budget -= len(value)
	return value, known && s.budget >= 0
}
