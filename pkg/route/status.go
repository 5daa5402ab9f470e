package route

import (
	routev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/route/v1"
)

// HostAlreadyClaimed is the reason of a Route whose host another has.
const HostAlreadyClaimed = "HostAlreadyClaimed"

// Admitted returns that condition, which is empty until the controller has seen the Route.
func Admitted(r *routev1.Route) routev1.RouteIngressCondition {
	for _, ingress := range r.Status.Ingress {
		for _, condition := range ingress.Conditions {
			if condition.Type == routev1.RouteAdmitted {
				return condition
			}
		}
	}
	return routev1.RouteIngressCondition{}
}
