package check

import (
	"slices"
	"testing"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
)

var confined = map[string]string{
	`up`:                                  `up{ns="shop"}`,
	`{__name__=~".+"}`:                    `{__name__=~".+",ns="shop"}`,
	`up{ns="billing"}`:                    `up{ns="billing",ns="shop"}`,
	`up{ns=~".*"} # }`:                    `up{ns="shop",ns=~".*"}`,
	`sum(rate(a[1m])) / sum(b offset 1h)`: `sum(rate(a{ns="shop"}[1m])) / sum(b{ns="shop"} offset 1h)`,
	`max_over_time((a or -b)[5m:1m])`:     `max_over_time((a{ns="shop"} or -b{ns="shop"})[5m:1m])`,
	`topk(scalar(a), b)`:                  `topk(scalar(a{ns="shop"}), b{ns="shop"})`,
	`vector(1)`:                           `vector(1)`,
}

func TestEverySelectorIsConfined(t *testing.T) {
	for query, want := range confined {
		if got, err := confine(query, "ns", []string{"shop"}); got != want {
			t.Errorf("%s became %s, %v; want %s", query, got, err, want)
		}
	}
	for _, query := range []string{`sum(up`, `info(up)`, `WITH (f = up) f`, `up{a="1" or b="2"}`} {
		if got, err := confine(query, "ns", []string{"shop"}); err == nil {
			t.Errorf("%s became %s", query, got)
		}
	}
}

func TestOperatorWidensTheScope(t *testing.T) {
	for annotation, want := range map[string]string{"": `up{ns="shop"}`, "ingress, shop,a.b": `up{ns=~"shop|ingress|a\\.b"}`, "*": `up`} {
		shop := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "shop", Annotations: map[string]string{extension.PrometheusScopeAnnotation: annotation}}}
		if got, err := confine("up", "ns", scopeOf(shop)); got != want {
			t.Errorf("with %q: got %s, %v; want %s", annotation, got, err, want)
		}
	}
}

// FuzzConfine reads the result as Prometheus would.
func FuzzConfine(f *testing.F) {
	for query := range confined {
		f.Add(query)
	}
	f.Fuzz(func(t *testing.T, query string) {
		sent, err := confine(query, "ns", []string{"shop"})
		if err != nil {
			return
		}
		expression, err := parser.NewParser(parser.Options{}).ParseExpr(sent)
		if err != nil {
			return // Prometheus refuses it.
		}
		for _, matchers := range parser.ExtractSelectors(expression) {
			if !slices.ContainsFunc(matchers, func(m *labels.Matcher) bool { return m.String() == `ns="shop"` }) {
				t.Errorf("%q became %q", query, sent)
			}
		}
	})
}
