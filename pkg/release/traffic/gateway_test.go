package traffic

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

func rulesOf(t *testing.T, text string) json.RawMessage {
	t.Helper()
	var rules []jsonObject
	if err := yaml.Unmarshal([]byte(text), &rules); err != nil {
		t.Fatal(err)
	}
	return Encode(rules)
}

func expectRules(t *testing.T, got, want json.RawMessage) {
	t.Helper()
	if diff := gocmp.Diff(Decode[[]map[string]any](want), Decode[[]map[string]any](got)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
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
	expectRules(t, HTTPRoute.Steer(split, rulesOf(t, usersRules)), want)
}

var weightsOnly = Split{Namespace: "shop", Service: "web", Canary: "web-2", Percent: 10}

func TestWeightsStayWithinTheLimitOfGatewayAPI(t *testing.T) {
	got := HTTPRoute.Steer(weightsOnly, rulesOf(t, "[{backendRefs: [{name: web, weight: 1000000}, {name: rare, weight: 1}, {name: spare, weight: 0}]}]"))
	expectRules(t, got, rulesOf(t, "[{backendRefs: [{name: web, weight: 900000}, {name: web-2, weight: 100000}, {name: rare, weight: 1}, {name: spare, weight: 0}]}]"))
}

func TestUnknownFieldsAreKept(t *testing.T) {
	original := rulesOf(t, "[{sessionPersistence: {idleTimeout: 1m}, future: 9007199254740993, backendRefs: [{name: web, future: true}]}]")
	if err := HTTPRoute.Check(weightsOnly, "web", original); err != nil {
		t.Error(err)
	}
	want := "[{sessionPersistence: {idleTimeout: 1m}, future: 9007199254740993, backendRefs: [{name: web, future: true, weight: 90}, {name: web-2, future: true, weight: 10}]}]"
	if got := HTTPRoute.Steer(weightsOnly, original); string(got) != string(rulesOf(t, want)) {
		t.Errorf("got %s", got)
	}
}

func TestHeaderTakesNoRequestFromARuleThatGoesElsewhere(t *testing.T) {
	const (
		rules = `
- {matches: [{path: {value: /}}], backendRefs: [{name: web}]}
- {matches: [{path: {value: /}, queryParams: [{name: api, value: old}]}], backendRefs: [{name: legacy}]}
- {matches: [{path: {value: /docs}}], backendRefs: [{name: docs}]}`
		header = "headers: [{type: Exact, name: X-Canary, value: always}]"
		added  = `
- {matches: [{path: {value: /}, ` + header + `}], backendRefs: [{name: web-2}]}
- {matches: [{path: {value: /}, queryParams: [{name: api, value: old}], ` + header + `}], backendRefs: [{name: legacy}]}`
	)
	headerOnly := split
	headerOnly.Percent = 0
	expectRules(t, HTTPRoute.Steer(headerOnly, rulesOf(t, rules)), rulesOf(t, rules+added))
}

func TestGRPCRouteIsSplitByWeightAndMetadata(t *testing.T) {
	expectRules(t, GRPCRoute.Steer(split, rulesOf(t, "[{backendRefs: [{name: web, port: 9000}]}]")), rulesOf(t, `
- backendRefs: [{name: web, port: 9000, weight: 90}, {name: web-2, port: 9000, weight: 10}]
- {matches: [{headers: [{type: Exact, name: X-Canary, value: always}]}], backendRefs: [{name: web-2, port: 9000}]}`))
}

func TestLimitsOfGatewayAPIAreKnownBeforehand(t *testing.T) {
	const rule = "{backendRefs: [{name: web}]},"
	manyMatches := "{backendRefs: [{name: web}], matches: [" + strings.Repeat("{method: GET},", 13) + "]},"
	for name, c := range map[string]struct {
		split       Split
		rules, want string
	}{
		"8 rules and a header":  {split, strings.Repeat(rule, 8), ""},
		"9 rules and a header":  {split, strings.Repeat(rule, 9), "takes 18 rules, and Gateway API allows 16"},
		"16 rules":              {weightsOnly, strings.Repeat(rule, 16), ""},
		"16 backends":           {weightsOnly, "{backendRefs: [{name: web}," + strings.Repeat("{name: other},", 15) + "]}", "takes 17 backends in one rule"},
		"65 matches":            {split, strings.Repeat(manyMatches, 5), "takes 130 matches, and Gateway API allows 128"},
		"a backend of weight 0": {split, "{backendRefs: [{name: web, weight: 0}]}", "does not name the Service web"},
	} {
		t.Run(name, func(t *testing.T) {
			expectError(t, HTTPRoute.Check(c.split, "web", rulesOf(t, "["+c.rules+"]")), c.want)
		})
	}
}

func expectError(t *testing.T, got error, want string) {
	t.Helper()
	if (got == nil) != (want == "") || got != nil && !strings.Contains(got.Error(), want) {
		t.Errorf("got %v, want %q", got, want)
	}
}

func TestAnEditOfSplitRulesIsKeptWithoutTheSplit(t *testing.T) {
	original := rulesOf(t, usersRules)
	written := HTTPRoute.Steer(split, original)
	edited := strings.NewReplacer(`"hostname":"inner"`, `"hostname":"outer"`, `"weight":90`, `"weight":5`).Replace(string(written))
	want := strings.NewReplacer("hostname: inner", "hostname: outer", "port: 81,", "port: 81, weight: 15,").Replace(usersRules)
	expectRules(t, HTTPRoute.Unsteer(split, json.RawMessage(edited), written, original), rulesOf(t, want))
}

func TestAccepted(t *testing.T) {
	const accepted, nextParent = "{type: Accepted, status: 'True', observedGeneration: 2}", "]}, {parentRef: {name: %s}, conditions: ["
	for name, c := range map[string]struct{ conditions, want string }{
		"confirmed":                   {accepted, ""},
		"no generation, as Linkerd":   {"{type: Accepted, status: 'True'}", ""},
		"a controller that has left":  {"{type: Accepted, status: 'True', observedGeneration: 1}" + fmt.Sprintf(nextParent, "edge") + accepted, ""},
		"a parent that was removed":   {accepted + fmt.Sprintf(nextParent, "former") + "{type: Accepted, status: 'False'}", ""},
		"no status":                   {"", "no gateway has accepted the HTTPRoute web"},
		"an older generation":         {"{type: Accepted, status: 'True', observedGeneration: 1}", "the gateway edge has yet to confirm"},
		"one of two parents refuses":  {accepted + fmt.Sprintf(nextParent, "mesh") + "{type: Accepted, status: 'False', reason: NotAllowed}", "mesh says Accepted=False of the HTTPRoute web (NotAllowed)"},
		"a listener for others too":   {accepted + fmt.Sprintf(nextParent, "mesh") + "{type: Accepted, status: 'False', reason: NotAllowedByListeners}", ""},
		"only a listener for others":  {"{type: Accepted, status: 'False', reason: NotAllowedByListeners}", "edge says Accepted=False of the HTTPRoute web (NotAllowedByListeners)"},
		"a backend is missing":        {accepted + ", {type: ResolvedRefs, status: 'False', reason: BackendNotFound}", "edge says ResolvedRefs=False of the HTTPRoute web (BackendNotFound)"},
		"some rules are not in force": {accepted + ", {type: PartiallyInvalid, status: 'True', reason: UnsupportedValue}", "edge says PartiallyInvalid=True"},
	} {
		t.Run(name, func(t *testing.T) {
			route := &unstructured.Unstructured{}
			text := "{kind: HTTPRoute, metadata: {name: web, generation: 2}, spec: {parentRefs: [{name: edge}, {name: mesh}]}, status: {parents: [{parentRef: {name: edge}, conditions: [" + c.conditions + "]}]}}"
			if err := yaml.Unmarshal([]byte(text), route); err != nil {
				t.Fatal(err)
			}
			expectError(t, HTTPRoute.Accepted(route), c.want)
		})
	}
}
