package route

import (
	"fmt"
	"strings"

	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	routev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/route/v1"
)

// filters carries over the rewrite of the path, and the changes of headers.
func (c *converter) filters() (filters []gatewayv1.HTTPRouteFilter) {
	if target := c.annotation(RewriteAnnotation); target != "" {
		filters = append(filters, gatewayv1.HTTPRouteFilter{Type: gatewayv1.HTTPRouteFilterURLRewrite, URLRewrite: &gatewayv1.HTTPURLRewriteFilter{
			Path: &gatewayv1.HTTPPathModifier{Type: gatewayv1.PrefixMatchHTTPPathModifier, ReplacePrefixMatch: &target},
		}})
	}
	actions := c.headerActions()
	request, response := c.headerFilter("request", actions.Request), c.headerFilter("response", actions.Response)
	if hsts := c.annotation(HSTSAnnotation); hsts != "" {
		response.Set = append(response.Set, gatewayv1.HTTPHeader{Name: "Strict-Transport-Security", Value: hsts})
	}
	if len(request.Set)+len(request.Remove) > 0 {
		filters = append(filters, gatewayv1.HTTPRouteFilter{Type: gatewayv1.HTTPRouteFilterRequestHeaderModifier, RequestHeaderModifier: &request})
	}
	if len(response.Set)+len(response.Remove) > 0 {
		filters = append(filters, gatewayv1.HTTPRouteFilter{Type: gatewayv1.HTTPRouteFilterResponseHeaderModifier, ResponseHeaderModifier: &response})
	}
	return filters
}

func (c *converter) headerActions() routev1.RouteHTTPHeaderActions {
	return ptr.Deref(c.route.Spec.HTTPHeaders, routev1.RouteHTTPHeaders{}).Actions
}

func (c *converter) headerFilter(direction string, headers []routev1.RouteHTTPHeader) (filter gatewayv1.HTTPHeaderFilter) {
	for i, header := range headers {
		switch value := ptr.Deref(header.Action.Set, routev1.RouteSetHTTPHeader{}).Value; {
		case header.Action.Type == routev1.Delete:
			filter.Remove = append(filter.Remove, header.Name)
		case strings.Contains(value, "%[") || strings.Contains(value, "%{"):
			c.note(UnsupportedProtection, fmt.Sprintf("spec.httpHeaders.actions.%s[%d]", direction, i), "an HTTPRoute cannot compute the value of the header %s", header.Name)
		default:
			// In a Route, %% stands for a percent sign.
			filter.Set = append(filter.Set, gatewayv1.HTTPHeader{Name: gatewayv1.HTTPHeaderName(header.Name), Value: strings.ReplaceAll(value, "%%", "%")})
		}
	}
	return filter
}
