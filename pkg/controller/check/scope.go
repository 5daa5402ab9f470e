package check

import (
	"regexp"
	"slices"
	"strings"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"
	corev1 "k8s.io/api/core/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/checks"
)

// DefaultNamespaceLabel is the label that kube-prometheus gives a series.
const DefaultNamespaceLabel = "namespace"

// everything in extension.PrometheusScopeAnnotation lifts the confinement.
const everything = "*"

// scopeOf lists the namespaces whose series a namespace may read, its own first.
func scopeOf(namespace *corev1.Namespace) []string {
	scope := []string{namespace.Name}
	for _, name := range strings.Fields(strings.ReplaceAll(namespace.Annotations[extension.PrometheusScopeAnnotation], ",", " ")) {
		if !slices.Contains(scope, name) {
			scope = append(scope, name)
		}
	}
	return scope
}

// confine adds a matcher for the scope to every selector of a query. The tenant's own matchers stay, and can only narrow it.
func confine(query, label string, scope []string) (string, error) {
	if slices.Contains(scope, everything) {
		return query, nil
	}
	expression, err := checks.ParseQuery(query)
	if err != nil {
		return "", err
	}
	matcher, err := matcherFor(label, scope)
	if err != nil {
		return "", err
	}
	parser.Inspect(expression, func(node parser.Node, _ []parser.Node) error {
		if selector, is := node.(*parser.VectorSelector); is {
			selector.LabelMatchers = append(selector.LabelMatchers, matcher)
		}
		return nil
	})
	return expression.String(), nil
}

func matcherFor(label string, scope []string) (*labels.Matcher, error) {
	if len(scope) == 1 {
		return labels.NewMatcher(labels.MatchEqual, label, scope[0])
	}
	var quoted []string
	for _, name := range scope {
		quoted = append(quoted, regexp.QuoteMeta(name))
	}
	return labels.NewMatcher(labels.MatchRegexp, label, strings.Join(quoted, "|"))
}
