package traffic

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// NewOwnService returns a revision's own Service, which Mirror then makes like the user's.
// It gets node ports only if a load balancer may need them, because they open the revision to more than the cluster.
func NewOwnService(r *revision.Revision, users *corev1.Service, routed bool) *corev1.Service {
	own := &corev1.Service{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Service"},
		ObjectMeta: metav1.ObjectMeta{
			Name: r.Name, Namespace: r.Namespace, Labels: labels.Set{ConfigLabel: r.ConfigName}, OwnerReferences: []metav1.OwnerReference{OwnerOfService(r)},
			Annotations: map[string]string{extension.MirrorsAnnotation: users.Name},
		},
		Spec: corev1.ServiceSpec{IPFamilies: users.Spec.IPFamilies, IPFamilyPolicy: users.Spec.IPFamilyPolicy},
	}
	switch {
	case len(users.Spec.Ports) == 0:
		own.Spec.ClusterIP = corev1.ClusterIPNone // Only a headless Service may lack ports.
	case users.Spec.Type == corev1.ServiceTypeNodePort, users.Spec.Type == corev1.ServiceTypeLoadBalancer && routed:
		own.Spec.Type = corev1.ServiceTypeNodePort
	}
	return own
}

// Mirror copies what describes the user's Service, so that gateways and Prometheus treat the revision's own alike.
// It removes no label or annotation, since other controllers may have added some.
func Mirror(own, users *corev1.Service) {
	for key, value := range users.Labels {
		if describes(key, value) {
			metav1.SetMetaDataLabel(&own.ObjectMeta, key, value)
		}
	}
	for key, value := range users.Annotations {
		if describes(key, value) {
			metav1.SetMetaDataAnnotation(&own.ObjectMeta, key, value)
		}
	}
	own.Spec.SessionAffinity, own.Spec.SessionAffinityConfig = users.Spec.SessionAffinity, users.Spec.SessionAffinityConfig
	if len(users.Spec.Ports) == 0 {
		return
	}
	ports := slices.Clone(users.Spec.Ports)
	for i := range ports {
		ports[i].NodePort = 0
		if at := slices.IndexFunc(own.Spec.Ports, func(port corev1.ServicePort) bool { return port.Name == ports[i].Name }); at >= 0 {
			ports[i].NodePort = own.Spec.Ports[at].NodePort
		}
	}
	own.Spec.Ports = ports
}

// claims are parts of the keys that claim a name or an address, or by which a tool tracks its objects.
var claims = []string{
	"external-dns", "hostname", "load-balancer", "loadbalancer", "metallb", "lbipam", "lb-ipam", "kube-vip", "tailscale.com/", "service.beta.kubernetes.io/",
	"serving-cert", "neg-status", "service.cilium.io/global", "consul.hashicorp.com/service-",
	"fluxcd.io/", "argoproj.io/", "helm.sh/", "applyset.kubernetes.io/", "kapp.k14s.io/", "config.k8s.io/", "configmanagement.gke.io/", "configsync.gke.io/",
	"objectset.rio.cattle.io/", "velero.io/", corev1.LastAppliedConfigAnnotation, extension.Prefix,
}

func describes(key, value string) bool {
	namesEndpointGroup := key == "cloud.google.com/neg" && strings.Contains(value, `"name"`)
	return !namesEndpointGroup && !slices.ContainsFunc(claims, func(claim string) bool { return strings.Contains(strings.ToLower(key), claim) })
}

// OwnSelector selects a revision's pods by one of the pinLabels.
func OwnSelector(configName, label, revisionName string) Selector {
	return Selector{revision.PodConfigLabel: configName, label: revisionName}
}

// OwnerOfService is that Service's reference to its revision.
func OwnerOfService(r *revision.Revision) metav1.OwnerReference {
	return metav1.OwnerReference{APIVersion: "v1", Kind: "ReplicationController", Name: r.Name, UID: r.UID, Controller: new(true)}
}

// IsOwnService tells a revision's Service from a user's.
func IsOwnService(service metav1.Object) bool {
	owner := metav1.GetControllerOfNoCopy(service)
	return owner != nil && owner.Kind == "ReplicationController" && owner.Name == service.GetName()
}
