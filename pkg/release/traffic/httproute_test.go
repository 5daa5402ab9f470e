package traffic

import (
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
	"sigs.k8s.io/yaml"
)

func rulesOf(t *testing.T, text string) (rules Rules) {
	t.Helper()
	if err := yaml.UnmarshalStrict([]byte(text), &rules); err != nil {
		t.Fatal(err)
	}
	return rules
}

const usersRules = `
- name: shop
  matches: [{path: {value: /shop}}, {method: POST}]
  filters: [{type: URLRewrite, urlRewrite: {hostname: inner}}]
  backendRefs: [{name: web, port: 80, weight: 3}, {name: legacy, port: 80}]
- backendRefs: [{name: web, namespace: other, port: 80}, {name: web, kind: Bucket}]
- matches: [{path: {value: /admin}}]
  backendRefs: [{name: web, namespace: shop, port: 81, filters: [{type: RequestHeaderModifier}]}]
`

var split = Split{Namespace: "shop", Service: "web", Canary: "web-2", Percent: 10, Header: "X-Canary"}

func TestSplitKeepsAllElse(t *testing.T) {
	want := rulesOf(t, `
- name: shop
  matches: [{path: {value: /shop}}, {method: POST}]
  filters: [{type: URLRewrite, urlRewrite: {hostname: inner}}]
  backendRefs: [{name: web, port: 80, weight: 270}, {name: web-2, port: 80, weight: 30}, {name: legacy, port: 80, weight: 100}]
- backendRefs: [{name: web, namespace: other, port: 80}, {name: web, kind: Bucket}]
- matches: [{path: {value: /admin}}]
  backendRefs:
    - {name: web, namespace: shop, port: 81, weight: 90, filters: [{type: RequestHeaderModifier}]}
    - {name: web-2, namespace: shop, port: 81, weight: 10, filters: [{type: RequestHeaderModifier}]}
- matches:
    - {path: {value: /shop}, headers: [{type: Exact, name: X-Canary, value: always}]}
    - {method: POST, headers: [{type: Exact, name: X-Canary, value: always}]}
  filters: [{type: URLRewrite, urlRewrite: {hostname: inner}}]
  backendRefs: [{name: web-2, port: 80, weight: 3}]
- matches: [{path: {value: /admin}, headers: [{type: Exact, name: X-Canary, value: always}]}]
  backendRefs: [{name: web-2, namespace: shop, port: 81, filters: [{type: RequestHeaderModifier}]}]
`)
	if diff := gocmp.Diff(want, split.apply(rulesOf(t, usersRules))); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestWeightsStayWithinTheLimitOfGatewayAPI(t *testing.T) {
	got := split.apply(rulesOf(t, "[{backendRefs: [{name: web, weight: 1000000}, {name: rare, weight: 1}, {name: spare, weight: 0}]}]"))[:1]
	want := rulesOf(t, "[{backendRefs: [{name: web, weight: 900000}, {name: web-2, weight: 100000}, {name: rare, weight: 1}, {name: spare, weight: 0}]}]")
	if diff := gocmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAnEditOfSplitRulesIsKeptWithoutTheSplit(t *testing.T) {
	original := rulesOf(t, usersRules)
	written, edited, want := split.apply(original), split.apply(original), rulesOf(t, usersRules)
	edited[0].Matches, want[0].Matches = nil, nil
	edited[2].BackendRefs[0].Weight, want[2].BackendRefs[0].Weight = new(int32(5)), new(int32(15))
	got, found := split.remove(edited, written, original)
	if diff := gocmp.Diff(want, got); diff != "" || !found {
		t.Errorf("found: %t (-want +got):\n%s", found, diff)
	}
}

func TestUnconfirmed(t *testing.T) {
	for conditions, want := range map[string]string{
		"{type: Accepted, status: 'True', observedGeneration: 1}]}, {parentRef: {name: edge}, conditions: [{type: Accepted, status: 'True', observedGeneration: 2}": "",
		"": "no gateway has accepted",
		"{type: Accepted, status: 'False', reason: NotAllowedByListeners}":                                                   "does not accept",
		"{type: Accepted, status: 'True', observedGeneration: 1}":                                                            "has yet to confirm",
		"{type: Accepted, status: 'True', observedGeneration: 2}, {type: ResolvedRefs, status: 'False', message: no web-2}":  "cannot resolve",
		"{type: Accepted, status: 'True', observedGeneration: 2}, {type: ResolvedRefs, status: 'False', message: no legacy}": "",
	} {
		var route gatewayv1.HTTPRoute
		text := "{metadata: {generation: 2}, spec: {parentRefs: [{name: edge}]}, status: {parents: [{parentRef: {name: edge}, conditions: [" + conditions + "]}]}}"
		if err := yaml.Unmarshal([]byte(text), &route); err != nil {
			t.Fatal(err)
		}
		if got := split.unconfirmed(&route); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", conditions, got, want)
		}
	}
}
