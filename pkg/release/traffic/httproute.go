package traffic

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
	strictjson "sigs.k8s.io/json"
)

// Rules are an HTTPRoute's rules.
type Rules = []gatewayv1.HTTPRouteRule

// HTTPRoute is the Router for Gateway API.
type HTTPRoute struct{}

const (
	// headerValue is what the plan's header must say.
	headerValue = "always"
	// maxWeight is Gateway API's limit.
	maxWeight = 1_000_000
)

func (HTTPRoute) Info() Info {
	return Info{Kind: "HTTPRoute", Resource: gatewayv1.SchemeGroupVersion.WithResource("httproutes"), Field: []string{"spec", "rules"}, PlanKey: "route", API: "Gateway API"}
}

func (HTTPRoute) Check(s Split, name string, original json.RawMessage) error {
	var rules Rules
	if unknown, err := strictjson.UnmarshalStrict(original, &rules); err != nil || len(unknown) > 0 {
		return fmt.Errorf("the rules of the HTTPRoute %s would lose what this release does not know: %w", name, errors.Join(append(unknown, err)...))
	}
	if !slices.ContainsFunc(rules, func(rule gatewayv1.HTTPRouteRule) bool { return slices.ContainsFunc(rule.BackendRefs, s.takesRequests) }) {
		return fmt.Errorf("the HTTPRoute %s does not name the Service %s as a backend with a weight", name, s.Service)
	}
	return nil
}

func (HTTPRoute) Steer(s Split, original json.RawMessage) json.RawMessage {
	return Encode(s.apply(Decode[Rules](original)))
}

func (HTTPRoute) Unsteer(s Split, edited, written, original json.RawMessage) json.RawMessage {
	if rules, found := s.remove(Decode[Rules](edited), Decode[Rules](written), Decode[Rules](original)); found {
		return Encode(rules)
	}
	return edited
}

func (HTTPRoute) Accepted(s Split, object *unstructured.Unstructured) error {
	var route gatewayv1.HTTPRoute
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &route); err != nil {
		return fmt.Errorf("the HTTPRoute %s cannot be read: %w", object.GetName(), err)
	}
	if why := s.unconfirmed(&route); why != "" {
		return errors.New(why)
	}
	return nil
}

func (s Split) names(service string) func(gatewayv1.HTTPBackendRef) bool {
	return func(backend gatewayv1.HTTPBackendRef) bool {
		return string(backend.Name) == service && ptr.Deref(backend.Group, "") == "" && ptr.Deref(backend.Kind, "Service") == "Service" &&
			string(ptr.Deref(backend.Namespace, gatewayv1.Namespace(s.Namespace))) == s.Namespace
	}
}

func (s Split) takesRequests(backend gatewayv1.HTTPBackendRef) bool {
	return s.names(s.Service)(backend) && ptr.Deref(backend.Weight, 1) > 0
}

// apply returns the split rules. Those for the header come last, so that the user's own win where they match as well.
func (s Split) apply(original Rules) Rules {
	var weighted, byHeader Rules
	for _, rule := range original {
		rule = *rule.DeepCopy()
		if at := slices.IndexFunc(rule.BackendRefs, s.takesRequests); at >= 0 {
			byHeader = append(byHeader, s.headerRules(*rule.DeepCopy(), at)...)
			rule.BackendRefs = s.weigh(rule.BackendRefs)
		}
		weighted = append(weighted, rule)
	}
	return append(weighted, byHeader...)
}

// weigh keeps the shares of other backends: at 10%, web:3 and legacy:1 become web:270, web-2:30 and legacy:100.
func (s Split) weigh(backends []gatewayv1.HTTPBackendRef) (weighed []gatewayv1.HTTPBackendRef) {
	if s.Percent == 0 {
		return backends
	}
	var heaviest int64 = 1
	for _, backend := range backends {
		heaviest = max(heaviest, int64(ptr.Deref(backend.Weight, 1)))
	}
	add := func(backend gatewayv1.HTTPBackendRef, percent int) {
		weight := int64(ptr.Deref(backend.Weight, 1)) * int64(percent)
		if heaviest*100 > maxWeight && weight > 0 {
			weight = max(weight*(maxWeight/100)/heaviest, 1)
		}
		backend.Weight = new(int32(weight))
		weighed = append(weighed, backend)
	}
	for _, backend := range backends {
		if !s.takesRequests(backend) {
			add(backend, 100)
			continue
		}
		add(backend, 100-s.Percent)
		backend.Name = gatewayv1.ObjectName(s.Canary)
		add(backend, s.Percent)
	}
	return weighed
}

// headerRules returns the rule for requests with the header, or none.
func (s Split) headerRules(rule gatewayv1.HTTPRouteRule, backend int) Rules {
	if s.Header == "" {
		return nil
	}
	if len(rule.Matches) == 0 {
		rule.Matches = []gatewayv1.HTTPRouteMatch{{Path: &gatewayv1.HTTPPathMatch{Type: new(gatewayv1.PathMatchPathPrefix), Value: new("/")}}}
	}
	rule.Matches = slices.DeleteFunc(rule.Matches, func(match gatewayv1.HTTPRouteMatch) bool {
		return slices.ContainsFunc(match.Headers, func(h gatewayv1.HTTPHeaderMatch) bool { return strings.EqualFold(string(h.Name), s.Header) })
	})
	if len(rule.Matches) == 0 {
		return nil
	}
	for i := range rule.Matches {
		rule.Matches[i].Headers = append(rule.Matches[i].Headers,
			gatewayv1.HTTPHeaderMatch{Type: new(gatewayv1.HeaderMatchExact), Name: gatewayv1.HTTPHeaderName(s.Header), Value: headerValue})
	}
	// A rule's name must be unique.
	rule.Name, rule.BackendRefs = nil, rule.BackendRefs[backend:backend+1]
	rule.BackendRefs[0].Name = gatewayv1.ObjectName(s.Canary)
	return Rules{rule}
}

// remove takes the split out of rules that someone has edited since we wrote them, and reports whether they had any of it.
func (s Split) remove(edited, written, original Rules) (rules Rules, found bool) {
	for _, rule := range edited {
		same := func(other gatewayv1.HTTPRouteRule) bool {
			return equality.Semantic.DeepEqual(other.BackendRefs, rule.BackendRefs)
		}
		if !slices.ContainsFunc(rule.BackendRefs, s.names(s.Canary)) {
			rules = append(rules, rule)
			continue
		}
		switch at := slices.IndexFunc(written, same); {
		case at >= len(original):
			// One of ours, for the header.
		case at >= 0:
			rule.BackendRefs = original[at].BackendRefs
			rules = append(rules, rule)
		default:
			rule.BackendRefs = s.merge(rule.BackendRefs)
			rules = append(rules, rule)
		}
		found = true
	}
	return rules, found
}

// merge gives the canary's weight to the Service.
func (s Split) merge(backends []gatewayv1.HTTPBackendRef) (merged []gatewayv1.HTTPBackendRef) {
	for _, backend := range backends {
		if !s.names(s.Canary)(backend) {
			merged = append(merged, backend)
			continue
		}
		backend.Name = gatewayv1.ObjectName(s.Service)
		if twin := slices.IndexFunc(merged, func(b gatewayv1.HTTPBackendRef) bool { return s.names(s.Service)(b) && ptr.Equal(b.Port, backend.Port) }); twin >= 0 {
			merged[twin].Weight = new(min(ptr.Deref(merged[twin].Weight, 1)+ptr.Deref(backend.Weight, 1), maxWeight))
		} else {
			merged = append(merged, backend)
		}
	}
	return merged
}

// unconfirmed says why the route's gateways cannot be taken to follow its present form, or "" if they can.
// A gateway that has never accepted the route takes no requests for it, and is left out.
func (s Split) unconfirmed(route *gatewayv1.HTTPRoute) string {
	why := fmt.Sprintf("no gateway has accepted the HTTPRoute %s", route.Name)
	for _, parent := range route.Status.Parents {
		isParent := slices.ContainsFunc(route.Spec.ParentRefs, func(ref gatewayv1.ParentReference) bool { return sameParent(route, ref, parent.ParentRef) })
		accepted := meta.FindStatusCondition(parent.Conditions, string(gatewayv1.RouteConditionAccepted))
		resolved := meta.FindStatusCondition(parent.Conditions, string(gatewayv1.RouteConditionResolvedRefs))
		switch {
		case !isParent || accepted == nil || superseded(route, parent.ParentRef, accepted.ObservedGeneration):
		case accepted.Status != metav1.ConditionTrue:
			if why != "" {
				why = fmt.Sprintf("the gateway %s does not accept the HTTPRoute %s (%s): %s", parent.ParentRef.Name, route.Name, accepted.Reason, accepted.Message)
			}
		case accepted.ObservedGeneration < route.Generation:
			return fmt.Sprintf("the gateway %s has yet to confirm the HTTPRoute %s", parent.ParentRef.Name, route.Name)
		case resolved != nil && resolved.Status == metav1.ConditionFalse && strings.Contains(resolved.Message, s.Canary):
			return fmt.Sprintf("the gateway %s cannot resolve the HTTPRoute %s: %s", parent.ParentRef.Name, route.Name, resolved.Message)
		default:
			why = ""
		}
	}
	return why
}

// sameParent lets a gateway fill in a listener or port that the route leaves open.
func sameParent(route *gatewayv1.HTTPRoute, asked, reported gatewayv1.ParentReference) bool {
	own := gatewayv1.Namespace(route.Namespace)
	return asked.Name == reported.Name && ptr.Deref(asked.Namespace, own) == ptr.Deref(reported.Namespace, own) &&
		(asked.SectionName == nil || reported.SectionName == nil || *asked.SectionName == *reported.SectionName)
}

// superseded reports whether the status has a newer entry for the same parent. An uninstalled gateway controller leaves its entry behind.
func superseded(route *gatewayv1.HTTPRoute, parent gatewayv1.ParentReference, generation int64) bool {
	return slices.ContainsFunc(route.Status.Parents, func(other gatewayv1.RouteParentStatus) bool {
		accepted := meta.FindStatusCondition(other.Conditions, string(gatewayv1.RouteConditionAccepted))
		return sameParent(route, parent, other.ParentRef) && accepted != nil && accepted.ObservedGeneration > generation
	})
}
