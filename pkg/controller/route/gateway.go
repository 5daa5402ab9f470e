package route

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/route"
)

var (
	gateways       = route.GatewayAPI.WithResource("gateways")
	gatewayClasses = route.GatewayAPI.WithResource("gatewayclasses")
)

// settings completes the Gateway from the cluster. It returns a verdict if that does not exist.
func (v *view) settings() (route.Settings, verdict) {
	settings := v.Settings
	if settings.Gateway.Name == "" {
		return settings, verdict{}
	}
	var gateway gatewayv1.Gateway
	if !v.read(gateways, settings.Gateway.Namespace, settings.Gateway.Name, &gateway) {
		return settings, refused(reasonNoGateway, "the Gateway %s does not exist", settings.Gateway.NamespacedName)
	}
	for _, listener := range gateway.Spec.Listeners {
		passesThrough := listener.TLS != nil && ptr.Deref(listener.TLS.Mode, "") == gatewayv1.TLSModePassthrough && v.serves(route.TLSRoute)
		if listener.Protocol != gatewayv1.TLSProtocolType || passesThrough {
			settings.Gateway.Listeners = append(settings.Gateway.Listeners, route.Listener{
				Name: string(listener.Name), Hostname: string(ptr.Deref(listener.Hostname, "")), Protocol: listener.Protocol,
			})
		}
	}
	var class gatewayv1.GatewayClass
	settings.Gateway.BackendTLSPolicies = v.serves(route.BackendTLSPolicy) && v.read(gatewayClasses, "", string(gateway.Spec.GatewayClassName), &class) &&
		slices.Contains(class.Status.SupportedFeatures, gatewayv1.SupportedFeature{Name: "BackendTLSPolicy"})
	return settings, verdict{}
}

func (v *view) read(resource schema.GroupVersionResource, namespace, name string, into runtime.Object) bool {
	object := cached[unstructured.Unstructured]((*v.host.Load())[resource], namespace, name)
	return object != nil && runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, into) == nil
}
