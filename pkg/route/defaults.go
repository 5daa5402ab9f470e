package route

import (
	"cmp"
	"strings"

	routev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/route/v1"
)

const defaultWeight = 100

// SetDefaults also corrects the case of the TLS settings, which old manifests spell freely.
func SetDefaults(r *routev1.Route) {
	spec := &r.Spec
	spec.WildcardPolicy = cmp.Or(spec.WildcardPolicy, routev1.WildcardPolicyNone)
	setTargetDefaults(&spec.To)
	for i := range spec.AlternateBackends {
		setTargetDefaults(&spec.AlternateBackends[i])
	}
	if spec.TLS == nil {
		return
	}
	spec.TLS.Termination = cmp.Or(spelledAs(terminations, spec.TLS.Termination), routev1.TLSTerminationEdge)
	spec.TLS.InsecureEdgeTerminationPolicy = spelledAs(plainHTTPPolicies, spec.TLS.InsecureEdgeTerminationPolicy)
}

func setTargetDefaults(target *routev1.RouteTargetReference) {
	target.Kind, target.Weight = cmp.Or(target.Kind, "Service"), cmp.Or(target.Weight, new(int32(defaultWeight)))
}

func spelledAs[T ~string](known []T, written T) T {
	for _, value := range known {
		if strings.EqualFold(string(value), string(written)) {
			return value
		}
	}
	return written
}
