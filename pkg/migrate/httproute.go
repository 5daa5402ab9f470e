package migrate

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
)

// Gateway is the parent of the HTTPRoutes. Its listeners matter to the Routes that serve only HTTPS.
type Gateway struct{ Namespace, Name, HTTPListener, HTTPSListener string }

func (g Gateway) parent(listener string) fields {
	parent := fields{"name": g.Name}
	if g.Namespace != "" {
		parent["namespace"] = g.Namespace
	}
	if listener != "" {
		parent["sectionName"] = listener
	}
	return parent
}

// httpRoutesFor adds a second HTTPRoute if plain HTTP is to be redirected.
func (im *importer) httpRoutesFor(route Object, backends []weighted) []Object {
	if terminationOf(route) == "passthrough" {
		im.supply(NeedsTLS, route, "spec.tls.termination", "an HTTPRoute cannot pass TLS through, so it is left out; write a TLSRoute")
		return nil
	}
	refs := im.backendRefs(route, backends)
	if refs == nil {
		return nil
	}
	im.add(Changed, route, "", "it is now an HTTPRoute of the Gateway %s", im.Gateway.Name)
	rule := fields{}
	rule.setEach("backendRefs", refs)
	if filters := im.filtersOf(route); len(filters) > 0 {
		rule.setEach("filters", filters)
	}
	if timeout := im.timeoutOf(route); timeout != "" {
		rule.ensure("timeouts")["request"] = timeout
	}
	host, objects := im.hostOf(route), im.gatewayTLS(route)
	add := func(metadata any, listener string, rule fields) {
		made := route.derived(fields{"apiVersion": gatewayv1.GroupVersion.String(), "kind": "HTTPRoute", "metadata": metadata})
		rule.setEach("matches", []fields{{"path": map[string]any{"type": "PathPrefix", "value": cmp.Or(route.at("spec").text("path"), "/")}}})
		made.ensure("spec").setEach("parentRefs", []fields{im.Gateway.parent(listener)})
		if made.at("spec").setEach("rules", []fields{rule}); host != "" {
			made.at("spec").setTexts("hostnames", []string{host})
		}
		objects = append(objects, made)
	}
	plain, http, https := plainHTTPOf(route), cmp.Or(im.Gateway.HTTPListener, "http"), cmp.Or(im.Gateway.HTTPSListener, "https")
	if plain == "allow" {
		add(route.fields["metadata"], "", rule)
		return objects
	}
	im.add(Warning, route, "spec.tls", "it is served only by the Gateway's listener %s, which has to exist", https)
	if add(route.fields["metadata"], https, rule); plain == "redirect" {
		redirect := fields{}
		redirect.setEach("filters", []fields{{"type": "RequestRedirect", "requestRedirect": map[string]any{"scheme": "https", "statusCode": int64(302)}}})
		add(siblingMetadata(route, "-redirect"), http, redirect)
	}
	return objects
}

// backendRefs is nil if the port of a Service that gets requests is unknown.
func (im *importer) backendRefs(route Object, backends []weighted) (refs []fields) {
	for _, backend := range backends {
		port, known := im.servicePort(route, backend.service).(int64)
		if !known && backend.weight > 0 {
			im.supply(NeedsRouting, route, "spec.port", "an HTTPRoute needs the number of the port, and no Service %s in the input gives it, so it is left out", backend.service)
			return nil
		}
		ref := fields{"name": backend.service, "port": port}
		if len(backends) > 1 {
			ref["weight"] = max(backend.weight, 0)
		}
		if known {
			refs = append(refs, ref)
		}
	}
	return refs
}

func (im *importer) gatewayTLS(route Object) []Object {
	if terminationOf(route) == "reencrypt" {
		im.supply(NeedsTLS, route, "spec.tls.termination", "the Service expects TLS; write a BackendTLSPolicy for it")
	}
	name, secrets := im.certificateOf(route)
	if name != "" {
		im.supply(NeedsTLS, route, "spec.tls", "certificates belong to the Gateway; add the Secret %s to its listener", name)
	}
	return secrets
}

// takeAnnotation removes one of the router's annotations, and returns its value.
func takeAnnotation(route Object, name string) string {
	annotations := route.at("metadata", "annotations")
	defer delete(annotations, routerPrefix+name)
	return strings.TrimSpace(annotations.text(routerPrefix + name))
}

func (im *importer) filtersOf(route Object) (filters []fields) {
	if target := takeAnnotation(route, "rewrite-target"); target != "" {
		filters = append(filters, fields{"type": "URLRewrite", "urlRewrite": map[string]any{"path": map[string]any{"type": "ReplacePrefixMatch", "replacePrefixMatch": target}}})
	}
	request, response := im.headerChanges(route, "request"), im.headerChanges(route, "response")
	if hsts := takeAnnotation(route, "hsts_header"); hsts != "" {
		response.setEach("set", append(response.each("set"), fields{"name": "Strict-Transport-Security", "value": hsts}))
	}
	if len(request) > 0 {
		filters = append(filters, fields{"type": "RequestHeaderModifier", "requestHeaderModifier": map[string]any(request)})
	}
	if len(response) > 0 {
		filters = append(filters, fields{"type": "ResponseHeaderModifier", "responseHeaderModifier": map[string]any(response)})
	}
	return filters
}

func (im *importer) headerChanges(route Object, direction string) fields {
	changes := fields{}
	for i, header := range route.at("spec", "httpHeaders", "actions").each(direction) {
		switch name, value := header.text("name"), header.at("action", "set").text("value"); {
		case header.at("action").text("type") == "Delete":
			changes.setTexts("remove", append(changes.texts("remove"), name))
		case strings.Contains(value, "%[") || strings.Contains(value, "%{"):
			im.supply(NeedsProtection, route, fmt.Sprintf("spec.httpHeaders.actions.%s[%d]", direction, i), "an HTTPRoute cannot compute the value of the header %s", name)
		default:
			changes.setEach("set", append(changes.each("set"), fields{"name": name, "value": value}))
		}
	}
	return changes
}

var (
	routerDuration  = regexp.MustCompile(`^(\d{1,9})(us|ms|s|m|h|d)?$`)
	gatewayDuration = regexp.MustCompile(`^\d{1,5}(ms|s|m|h)$`)
	routerUnits     = map[string]time.Duration{"us": time.Microsecond, "": time.Millisecond, "ms": time.Millisecond, "s": time.Second, "m": time.Minute, "h": time.Hour, "d": 24 * time.Hour}
)

// timeoutOf returns the router's timeout in Gateway API's form, which has neither days nor more than five digits.
func (im *importer) timeoutOf(route Object) string {
	written := takeAnnotation(route, "timeout")
	match := routerDuration.FindStringSubmatch(written)
	if written == "" || gatewayDuration.MatchString(written) {
		return written
	}
	if match == nil {
		im.add(LeftOut, route, join(annotationPath, routerPrefix+"timeout"), "it is no duration, so the router ignored it too")
		return ""
	}
	count, _ := strconv.ParseFloat(match[1], 64) // It is all digits.
	length := count * float64(routerUnits[match[2]])
	for _, unit := range []string{"ms", "s", "m"} {
		if inUnit := math.Ceil(length / float64(routerUnits[unit])); inUnit < 100_000 {
			return fmt.Sprintf("%.0f%s", inUnit, unit)
		}
	}
	return "0s" // This means no timeout. The router's longest is 25 days.
}
