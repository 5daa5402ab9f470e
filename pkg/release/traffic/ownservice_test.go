package traffic

import (
	"maps"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
)

func TestOwnServiceCopiesWhatDescribesTheUsers(t *testing.T) {
	described := map[string]string{"app": "web", "prometheus.io/scrape": "true", "cloud.google.com/backend-config": `{"default":"web"}`, "cloud.google.com/neg": `{"ingress":true}`}
	claimed := map[string]string{
		"external-dns.alpha.kubernetes.io/hostname": "shop.example.com", "service.beta.kubernetes.io/aws-load-balancer-name": "shop",
		"kustomize.toolkit.fluxcd.io/name": "shop", "argocd.argoproj.io/tracking-id": "shop", "meta.helm.sh/release-name": "shop",
	}
	users := &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: "shop", Labels: labels.Merge(described, claimed), Annotations: labels.Merge(described, claimed)},
		Spec:       corev1.ServiceSpec{Type: corev1.ServiceTypeNodePort, Ports: []corev1.ServicePort{{Name: "http", Port: 80, NodePort: 30080}}},
	}
	own := NewOwnService(fixture.Revision(fixture.Config("web"), 2, revision.Running, 1), users, false)
	Mirror(own, users)
	if !maps.Equal(own.Annotations, labels.Merge(described, labels.Set{extension.MirrorsAnnotation: "shop"})) || !maps.Equal(own.Labels, labels.Merge(described, labels.Set{ConfigLabel: "web"})) {
		t.Errorf("got the labels %v and the annotations %v", own.Labels, own.Annotations)
	}
	if own.Spec.Type != corev1.ServiceTypeNodePort || !slices.Equal(own.Spec.Ports, []corev1.ServicePort{{Name: "http", Port: 80}}) {
		t.Errorf("got %+v, want a NodePort Service with a node port of its own", own.Spec)
	}
}

func TestOwnServiceNeverGetsALoadBalancer(t *testing.T) {
	users := &corev1.Service{Spec: corev1.ServiceSpec{Type: corev1.ServiceTypeLoadBalancer, Ports: []corev1.ServicePort{{Port: 80}}}}
	for routed, want := range map[bool]corev1.ServiceType{false: "", true: corev1.ServiceTypeNodePort} {
		if got := NewOwnService(fixture.Revision(fixture.Config("web"), 2, revision.Running, 1), users, routed).Spec.Type; got != want {
			t.Errorf("with a route: %t: got the type %q, want %q", routed, got, want)
		}
	}
}
