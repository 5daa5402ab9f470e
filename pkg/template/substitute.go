package template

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

// HasReference reports whether a text refers to a parameter.
func HasReference(text string) bool { return anyReference.MatchString(text) }

// ValueCost is what a field or a list item counts as, beside its text.
const ValueCost = 64

// Substitution fills in a Template's parameters. A value is never searched for further references.
type Substitution struct {
	Values map[string]string
	// Budget is the bytes that values may still add. Once it is negative, references stay as they are.
	Budget int
}

// Apply returns a copy.
func (s *Substitution) Apply(node any) any {
	switch node := node.(type) {
	case map[string]any:
		filled := make(map[string]any, len(node))
		for key, child := range node {
			filled[s.Fill(key)] = s.Apply(child)
		}
		return filled
	case []any:
		filled := make([]any, len(node))
		for i, child := range node {
			filled[i] = s.Apply(child)
		}
		return filled
	case string:
		match := valueReference.FindStringSubmatch(node)
		if match == nil {
			return s.Fill(node)
		}
		value, known := s.take(match[1])
		if s.Budget -= ValueCost * (strings.Count(value, ",") + strings.Count(value, "[") + strings.Count(value, "{")); !known || s.Budget < 0 {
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

// Fill replaces each ${NAME} in a text.
func (s *Substitution) Fill(text string) string {
	return textReference.ReplaceAllStringFunc(text, func(reference string) string {
		if value, known := s.take(reference[2 : len(reference)-1]); known {
			return value
		}
		return reference
	})
}

func (s *Substitution) take(name string) (value string, known bool) {
	value, known = s.Values[name]
	s.Budget -= len(value)
	return value, known && s.Budget >= 0
}
