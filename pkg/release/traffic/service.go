package traffic

import (
	"encoding/json"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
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

// Selects reports whether a selector matches the pods of a revision.
func Selects(selector Selector, r *revision.Revision) bool {
	return r.Spec.Template != nil && labels.SelectorFromValidatedSet(selector).Matches(labels.Set(r.Spec.Template.Labels))
}

// pinLabels are the keys by which a selector is narrowed to one revision.
var pinLabels = []string{revision.PodRevisionLabel, revision.EndpointLabel}

// Pin narrows a selector to the pods on which one of the pinLabels names the revision.
// If the selector does not match the revision's pods, the config's label replaces it.
func Pin(original Selector, label string, to *revision.Revision) Selector {
	if !Selects(original, to) {
		original = Selector{revision.PodConfigLabel: to.ConfigName}
	}
	return labels.Merge(original, labels.Set{label: to.Name})
}

// Unpin returns the selector without any pin to a revision of this config.
func Unpin(selector Selector, configName string) Selector {
	selector = maps.Clone(selector)
	for _, label := range pinLabels {
		if config, _, _ := revision.ParseName(selector[label]); config == configName {
			delete(selector, label)
		}
	}
	return selector
}

// Service is the Kind for the user's Service, which is steered by Pin.
type Service struct{}

func (Service) Info() Info {
	return Info{Kind: "Service", Resource: corev1.SchemeGroupVersion.WithResource("services"), Field: []string{"spec", "selector"}}
}

func (Service) Unsteer(_ Split, edited, written, _ json.RawMessage) json.RawMessage {
	selector := Decode[Selector](edited)
	for _, label := range pinLabels {
		if selector[label] == Decode[Selector](written)[label] {
			delete(selector, label)
		}
	}
	return Encode(selector)
}
