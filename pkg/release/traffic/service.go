package traffic

import (
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// Selector is a Service's selector.
type Selector = map[string]string

// CheckService says why the Service cannot stand in front of pods with these labels, or returns nil.
func CheckService(service *corev1.Service, podLabels labels.Set, whose string) error {
	switch selector := service.Spec.Selector; {
	case len(selector) == 0 || service.Spec.Type == corev1.ServiceTypeExternalName:
		return fmt.Errorf("the Service %s has no selector", service.Name)
	case !labels.SelectorFromValidatedSet(selector).Matches(podLabels):
		return fmt.Errorf("the Service %s does not select the pods of %s: its selector is %s", service.Name, whose, labels.Set(selector))
	}
	return nil
}

// Pin narrows a selector to one revision's pods. If the selector does not match them, the config's label replaces it.
func Pin(original Selector, to *revision.Revision) Selector {
	if template := to.Spec.Template; template != nil && !labels.SelectorFromValidatedSet(original).Matches(labels.Set(template.Labels)) {
		original = Selector{revision.PodConfigLabel: to.ConfigName}
	}
	return labels.Merge(original, labels.Set{revision.PodRevisionLabel: to.Name})
}

// Service is the Kind for the user's Service, which is steered by Pin.
type Service struct{}

func (Service) Info() Info {
	return Info{Kind: "Service", Resource: corev1.SchemeGroupVersion.WithResource("services"), Field: []string{"spec", "selector"}, PlanKey: "service"}
}

func (Service) Unsteer(_ Split, edited, written, _ json.RawMessage) json.RawMessage {
	selector := Decode[Selector](edited)
	if selector[revision.PodRevisionLabel] == Decode[Selector](written)[revision.PodRevisionLabel] {
		delete(selector, revision.PodRevisionLabel)
	}
	return Encode(selector)
}

// OwnService is the revision's own Service: the ports of the user's, at a cluster IP.
func OwnService(r *revision.Revision, users *corev1.Service) *corev1.Service {
	ports := slices.Clone(users.Spec.Ports)
	for i := range ports {
		ports[i].NodePort = 0
	}
	return &corev1.Service{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Service"},
		ObjectMeta: metav1.ObjectMeta{Name: r.Name, Namespace: r.Namespace, OwnerReferences: []metav1.OwnerReference{OwnerOfService(r)}},
		Spec: corev1.ServiceSpec{
			Selector: OwnSelector(r.ConfigName, r.Name),
			Ports:    ports, IPFamilies: users.Spec.IPFamilies, IPFamilyPolicy: users.Spec.IPFamilyPolicy,
		},
	}
}

// OwnSelector is the selector of a revision's own Service.
func OwnSelector(configName, revisionName string) Selector {
	return Selector{revision.PodConfigLabel: configName, revision.PodRevisionLabel: revisionName}
}

// OwnerOfService is that Service's reference to its revision.
func OwnerOfService(r *revision.Revision) metav1.OwnerReference {
	return metav1.OwnerReference{APIVersion: "v1", Kind: "ReplicationController", Name: r.Name, UID: r.UID, Controller: new(true)}
}
