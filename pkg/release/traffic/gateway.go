package traffic

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
)

// gatewayRouter steers a kind of Gateway API route. All kinds have rules with matches and weighted backends.
type gatewayRouter struct {
	kind, resource string
	// aboveHeaders lists the fields of a match that take precedence over its number of headers.
	aboveHeaders []string
	// matchAll is what a rule without matches has.
	matchAll jsonObject
}

// The fields that are steered.
const (
	backendsKey = "backendRefs"
	matchesKey  = "matches"
	headersKey  = "headers"
)

// Gateway API's limits.
const (
	maxWeight   = 1_000_000
	maxRules    = 16
	maxBackends = 16
	maxMatches  = 128
	maxHeaders  = 16
)

func (g *gatewayRouter) Info() Info {
	return Info{Kind: g.kind, Resource: schema.GroupVersion(gatewayv1.GroupVersion).WithResource(g.resource), Field: []string{"spec", "rules"}, API: "Gateway API"}
}

func (*gatewayRouter) LeadsTo(s Split, rules json.RawMessage) bool {
	return slices.ContainsFunc(Decode[[]jsonObject](rules), s.ruleTakesRequests)
}

func (g *gatewayRouter) Check(s Split, name string, original json.RawMessage) error {
	if !g.LeadsTo(s, original) {
		return fmt.Errorf("the %s %s does not name the Service %s as a backend with a weight", g.kind, name, s.Service)
	}
	s.Percent = 50 // Every percentage adds the same backends.
	rules := Decode[[]jsonObject](g.Steer(s, original))
	var backends, matches, headers int
	for _, rule := range rules {
		backends = max(backends, len(rule.list(backendsKey)))
		for _, match := range rule.list(matchesKey) {
			matches, headers = matches+1, max(headers, len(match.list(headersKey)))
		}
	}
	within := func(needed, limit int, what, advice string) error {
		if needed <= limit {
			return nil
		}
		return fmt.Errorf("steering the %s %s takes %d %s, and Gateway API allows %d; %s", g.kind, name, needed, what, limit, advice)
	}
	const splitIt = "split the route, or remove header from the plan"
	return cmp.Or(
		within(len(rules), maxRules, "rules", splitIt), within(matches, maxMatches, "matches", splitIt),
		within(backends, maxBackends, "backends in one rule", "remove a backend"), within(headers, maxHeaders, "headers in one match", "remove header from the plan"),
	)
}

// Steer puts the rules for the header last, so that the user's own win where they match as well.
func (g *gatewayRouter) Steer(s Split, original json.RawMessage) json.RawMessage {
	rules := Decode[[]jsonObject](original)
	byHeader := g.headerRules(s, rules)
	for i, rule := range rules {
		if s.Percent > 0 && s.ruleTakesRequests(rule) {
			rules[i] = rule.with(backendsKey, Encode(s.weigh(rule.list(backendsKey))))
		}
	}
	return Encode(append(rules, byHeader...))
}

func (*gatewayRouter) Unsteer(s Split, edited, written, original json.RawMessage) json.RawMessage {
	ours, theirs := Decode[[]jsonObject](written), Decode[[]jsonObject](original)
	added, rules := ours[min(len(theirs), len(ours)):], []jsonObject{}
	for _, rule := range Decode[[]jsonObject](edited) {
		sameBackends := slices.IndexFunc(ours, func(other jsonObject) bool { return rule.sameIn(other, backendsKey) })
		switch {
		case slices.ContainsFunc(added, func(other jsonObject) bool { return rule.sameIn(other, matchesKey, backendsKey) }):
		case !slices.ContainsFunc(rule.list(backendsKey), s.names(s.Canary)):
			rules = append(rules, rule)
		case sameBackends >= len(theirs):
			// One of ours for the header, with edited matches.
		case sameBackends >= 0:
			rules = append(rules, rule.with(backendsKey, theirs[sameBackends][backendsKey]))
		default:
			rules = append(rules, rule.with(backendsKey, Encode(s.merge(rule.list(backendsKey)))))
		}
	}
	return Encode(rules)
}

func backendOf(backend jsonObject) gatewayv1.BackendRef {
	return Decode[gatewayv1.BackendRef](Encode(backend))
}

func weightOf(backend jsonObject) int64 { return int64(ptr.Deref(backendOf(backend).Weight, 1)) }

func (s Split) names(service string) func(jsonObject) bool {
	return func(backend jsonObject) bool {
		ref := backendOf(backend)
		return string(ref.Name) == service && ptr.Deref(ref.Group, "") == "" && ptr.Deref(ref.Kind, "Service") == "Service" &&
			string(ptr.Deref(ref.Namespace, gatewayv1.Namespace(s.Namespace))) == s.Namespace
	}
}

func (s Split) takesRequests(backend jsonObject) bool {
	return s.names(s.Service)(backend) && weightOf(backend) > 0
}

func (s Split) ruleTakesRequests(rule jsonObject) bool {
	return slices.ContainsFunc(rule.list(backendsKey), s.takesRequests)
}

// weigh keeps the shares of other backends: at 10%, web:3 and legacy:1 become web:270, web-2:30 and legacy:100.
func (s Split) weigh(backends []jsonObject) (weighed []jsonObject) {
	var heaviest int64 = 1
	for _, backend := range backends {
		heaviest = max(heaviest, weightOf(backend))
	}
	add := func(backend jsonObject, percent int) {
		weight := weightOf(backend) * int64(percent)
		if heaviest*100 > maxWeight && weight > 0 {
			weight = max(weight*(maxWeight/100)/heaviest, 1)
		}
		weighed = append(weighed, backend.with("weight", Encode(weight)))
	}
	for _, backend := range backends {
		if s.takesRequests(backend) {
			add(backend, 100-s.Percent)
			add(backend.with("name", Encode(s.Canary)), s.Percent)
		} else {
			add(backend, 100)
		}
	}
	return weighed
}

// merge gives the canary's weight to the Service.
func (s Split) merge(backends []jsonObject) (merged []jsonObject) {
	for _, backend := range backends {
		twin := slices.IndexFunc(merged, func(other jsonObject) bool { return s.names(s.Service)(other) && other.sameIn(backend, "port") })
		switch {
		case !s.names(s.Canary)(backend):
			merged = append(merged, backend)
		case twin >= 0:
			merged[twin] = merged[twin].with("weight", Encode(min(weightOf(merged[twin])+weightOf(backend), maxWeight)))
		default:
			merged = append(merged, backend.with("name", Encode(s.Service)))
		}
	}
	return merged
}
