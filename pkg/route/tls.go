package route

import (
	"cmp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	routev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/route/v1"
)

const (
	terminationField = "spec.tls.termination"
	plainHTTPField   = "spec.tls.insecureEdgeTerminationPolicy"
)

// termination is empty for a Route without TLS.
func (c *converter) termination() routev1.TLSTerminationType {
	return ptr.Deref(c.route.Spec.TLS, routev1.TLSConfig{}).Termination
}

// plainHTTP is what the Route does with a request without TLS.
func (c *converter) plainHTTP() routev1.InsecureEdgeTerminationPolicyType {
	if c.route.Spec.TLS == nil {
		return routev1.InsecureEdgeTerminationPolicyAllow
	}
	return cmp.Or(c.route.Spec.TLS.InsecureEdgeTerminationPolicy, routev1.InsecureEdgeTerminationPolicyNone)
}

// certificate returns the name of the Secret with the Route's own certificate, or "". It adds the Secret if the certificate is in the Route.
func (c *converter) certificate() string {
	config := ptr.Deref(c.route.Spec.TLS, routev1.TLSConfig{})
	if config.Certificate == "" || config.Key == "" {
		return ptr.Deref(config.ExternalCertificate, routev1.LocalObjectReference{}).Name
	}
	secret := &corev1.Secret{TypeMeta: Secret.typeMeta(), ObjectMeta: c.metadata("-route-tls"), Type: corev1.SecretTypeTLS, StringData: map[string]string{
		corev1.TLSCertKey:       strings.TrimSpace(strings.TrimSpace(config.Certificate)+"\n"+config.CACertificate) + "\n",
		corev1.TLSPrivateKeyKey: config.Key,
	}}
	c.Objects = append(c.Objects, secret)
	return secret.Name
}

// reencrypt adds a BackendTLSPolicy for each Service that may get the Route's requests.
func (c *converter) reencrypt(backends []backend) {
	switch {
	case !c.Gateway.BackendTLSPolicies:
		c.note(UnsupportedTLS, terminationField, "the Service expects TLS, which needs a BackendTLSPolicy, and the Gateway %s is not known to support those", c.Gateway.Name)
		return
	case c.route.Spec.TLS.DestinationCACertificate == "":
		c.note(UnsupportedTLS, "spec.tls.destinationCACertificate", "it is empty, and only OpenShift has a service CA with which to verify the pods")
		return
	}
	authority := &corev1.ConfigMap{TypeMeta: ConfigMap.typeMeta(), ObjectMeta: c.metadata("-route-ca"), Data: map[string]string{"ca.crt": c.route.Spec.TLS.DestinationCACertificate}}
	c.Objects = append(c.Objects, authority)
	for _, b := range backends {
		hostname := b.service + "." + c.route.Namespace + ".svc"
		c.note(Caution, terminationField, "the certificate of the pods behind %s has to be valid for %s", b.service, hostname)
		for _, service := range append([]string{b.service}, c.RevisionServices[b.service]...) {
			target := gatewayv1.LocalPolicyTargetReferenceWithSectionName{
				LocalPolicyTargetReference: gatewayv1.LocalPolicyTargetReference{Kind: "Service", Name: gatewayv1.ObjectName(service)},
			}
			if b.port.Name != "" {
				target.SectionName = new(gatewayv1.SectionName(b.port.Name))
			}
			c.Objects = append(c.Objects, &gatewayv1.BackendTLSPolicy{
				TypeMeta: BackendTLSPolicy.typeMeta(), ObjectMeta: c.metadata("-" + shortHash(service)),
				Spec: gatewayv1.BackendTLSPolicySpec{
					TargetRefs: []gatewayv1.LocalPolicyTargetReferenceWithSectionName{target},
					Validation: gatewayv1.BackendTLSPolicyValidation{
						Hostname: gatewayv1.PreciseHostname(hostname), CACertificateRefs: []gatewayv1.LocalObjectReference{{Kind: "ConfigMap", Name: gatewayv1.ObjectName(authority.Name)}},
					},
				},
			})
		}
	}
}

// passThrough adds a TLSRoute, or reports that the Gateway can take none.
func (c *converter) passThrough(backends []backend) bool {
	parents := c.Gateway.parents(gatewayv1.TLSProtocolType, c.host)
	if len(parents) == 0 {
		c.note(UnsupportedTLS, terminationField, "passthrough needs a TLSRoute, and the Gateway %s is not known to have a listener that passes TLS through for %s", c.Gateway.Name, c.host)
		return false
	}
	c.Objects = append(c.Objects, &gatewayv1.TLSRoute{TypeMeta: TLSRoute.typeMeta(), ObjectMeta: c.metadata(""), Spec: gatewayv1.TLSRouteSpec{
		CommonRouteSpec: gatewayv1.CommonRouteSpec{ParentRefs: parents}, Hostnames: []gatewayv1.Hostname{gatewayv1.Hostname(c.host)},
		Rules: []gatewayv1.TLSRouteRule{{BackendRefs: backendRefs(backends)}},
	}})
	return true
}
