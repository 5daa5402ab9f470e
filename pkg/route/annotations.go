package route

import (
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// RouterPrefix starts the annotations that configure OpenShift's router.
const RouterPrefix = "haproxy.router.openshift.io/"

// An HTTPRoute can express these annotations.
const (
	RewriteAnnotation = RouterPrefix + "rewrite-target"
	HSTSAnnotation    = RouterPrefix + "hsts_header"
	timeoutAnnotation = RouterPrefix + "timeout"
)

// IsRouterAnnotation reports whether the key means nothing on any object but a Route.
func IsRouterAnnotation(key string) bool {
	return strings.Contains(key, "router.openshift.io/") || key == GeneratedHostAnnotation
}

// Protects reports whether the annotation guards an application.
func Protects(key, value string) bool {
	name, isRouters := strings.CutPrefix(key, RouterPrefix)
	switch value = strings.ToLower(strings.TrimSpace(value)); {
	case !isRouters || value == "":
		return false
	case name == "rate-limit-connections":
		return value != "false" // The annotations with the limits have no effect without this one.
	case name == "pod-concurrent-connections":
		return value != "0"
	case name == "set-forwarded-headers":
		return value != "append"
	}
	return key == HSTSAnnotation || isAllowList(key)
}

func isAllowList(key string) bool {
	return key == RouterPrefix+"ip_whitelist" || key == RouterPrefix+"ip_allowlist"
}

func (c *converter) annotation(key string) string { return strings.TrimSpace(c.route.Annotations[key]) }

func annotationField(key string) string { return "metadata.annotations." + key }

// reviewAnnotations has a finding for each of the router's annotations that is not carried over.
func (c *converter) reviewAnnotations() {
	for _, key := range slices.Sorted(maps.Keys(c.route.Annotations)) {
		field, value := annotationField(key), c.annotation(key)
		switch {
		case !IsRouterAnnotation(key), key == GeneratedHostAnnotation, value == "":
		case c.Gateway.Name != "" && (key == RewriteAnnotation || key == HSTSAnnotation || key == timeoutAnnotation):
		case key == RewriteAnnotation:
			c.noteRemedy(GatewaySetting, UnsupportedRewrite, field, "an Ingress cannot rewrite paths")
		case key == HSTSAnnotation && c.route.Spec.TLS != nil:
			c.noteRemedy(GatewaySetting, UnsupportedProtection, field, "an Ingress cannot set headers")
		case isAllowList(key):
			c.note(UnsupportedAllowList, field, "only OpenShift's router can admit clients by this list; set it in your gateway or ingress controller")
		case Protects(key, value) && key != HSTSAnnotation:
			c.note(UnsupportedProtection, field, "it protects the application, and only OpenShift's router reads it; set it in your gateway or ingress controller")
		default:
			c.note(Ignored, field, "only OpenShift's router reads it")
		}
	}
}

var (
	routerDuration  = regexp.MustCompile(`^(\d{1,9})(us|ms|s|m|h|d)?$`)
	gatewayDuration = regexp.MustCompile(`^\d{1,5}(ms|s|m|h)$`)
	routerUnits     = map[string]time.Duration{"us": time.Microsecond, "": time.Millisecond, "ms": time.Millisecond, "s": time.Second, "m": time.Minute, "h": time.Hour, "d": 24 * time.Hour}
)

// timeout returns the router's timeout in Gateway API's form, which has neither days nor more than five digits.
func (c *converter) timeout() string {
	written := c.annotation(timeoutAnnotation)
	match := routerDuration.FindStringSubmatch(written)
	if written == "" || gatewayDuration.MatchString(written) {
		return written
	}
	if match == nil {
		c.note(Ignored, annotationField(timeoutAnnotation), "it is no duration, so OpenShift's router ignores it too")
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
