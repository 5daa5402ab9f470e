package traffic

import (
	"cmp"
	"slices"
	"strings"
)

// headerValue is what the plan's header must say.
const headerValue = "always"

// rankedMatch is a match with what decides its precedence among those for the same path and method.
type rankedMatch struct {
	jsonObject
	rule, headers, parameters int
	// copied says that the match gets a copy that also asks for the plan's header.
	copied bool
}

// outranks follows Gateway API: more headers win, then more query parameters, and then the earlier rule.
func (m rankedMatch) outranks(other rankedMatch) bool {
	return cmp.Or(m.headers-other.headers, m.parameters-other.parameters, other.rule-m.rule) > 0
}

// copyTakesFrom reports whether the copy of m would win requests that other wins now.
func (m rankedMatch) copyTakesFrom(other rankedMatch) bool {
	return other.outranks(m) && rankedMatch{rule: m.rule + maxRules, headers: m.headers + 1, parameters: m.parameters}.outranks(other)
}

// headerRules copies each rule that leads to the Service, for requests with the header, and points the copy at the canary.
// A copy has one header more, so it may outrank a rule that goes elsewhere. That rule is then copied too, with its own backends.
func (g *gatewayRouter) headerRules(s Split, rules []jsonObject) (copies []jsonObject) {
	if s.Header == "" {
		return nil
	}
	matches, header := g.matchesToCopy(s, rules), jsonObject{"type": Encode("Exact"), "name": Encode(s.Header), "value": Encode(headerValue)}
	for i, rule := range rules {
		var withHeader []jsonObject
		for _, match := range matches {
			if match.rule == i && match.copied {
				withHeader = append(withHeader, match.with(headersKey, Encode(append(match.list(headersKey), header))))
			}
		}
		if len(withHeader) == 0 {
			continue
		}
		backends := rule.list(backendsKey)
		if at := slices.IndexFunc(backends, s.takesRequests); at >= 0 {
			rule = rule.with(backendsKey, Encode([]jsonObject{backends[at].with("name", Encode(s.Canary))}))
		}
		// A rule's name must be unique.
		copies = append(copies, rule.with("name", nil).with(matchesKey, Encode(withHeader)))
	}
	return copies
}

// matchesToCopy leaves out the matches that already look at the plan's header.
func (g *gatewayRouter) matchesToCopy(s Split, rules []jsonObject) (matches []rankedMatch) {
	isPlanHeader := func(header jsonObject) bool { return strings.EqualFold(Decode[string](header["name"]), s.Header) }
	for i, rule := range rules {
		listed := rule.list(matchesKey)
		if len(listed) == 0 {
			listed = []jsonObject{g.matchAll}
		}
		for _, match := range listed {
			if headers := match.list(headersKey); !slices.ContainsFunc(headers, isPlanHeader) {
				matches = append(matches, rankedMatch{match, i, len(headers), len(match.list("queryParams")), s.ruleTakesRequests(rule)})
			}
		}
	}
	for {
		endangered := slices.IndexFunc(matches, func(match rankedMatch) bool {
			return !match.copied && slices.ContainsFunc(matches, func(other rankedMatch) bool {
				return other.copied && other.copyTakesFrom(match) && other.sameIn(match.jsonObject, g.aboveHeaders...)
			})
		})
		if endangered < 0 {
			return matches
		}
		matches[endangered].copied = true
	}
}
