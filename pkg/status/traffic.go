package status

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/dc-apiserver/dc-apiserver/pkg/release"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/steps"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/traffic"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout"
)

// Services returns the Services of the config's namespace, sorted by name. It is called only for a config that needs them.
type Services func() []*corev1.Service

// usersServices leaves out the Services of revisions, and those without a selector.
func (all Services) usersServices() []*corev1.Service {
	return slices.DeleteFunc(all(), func(service *corev1.Service) bool {
		return len(service.Spec.Selector) == 0 || traffic.IsOwnService(service)
	})
}

// unreachable reports a Service that leads to none of the config's pods, although some are ready. That is the Service of the plan,
// or else one whose selector has changed along with the labels of a release that then failed.
func unreachable(in rollout.Input, services Services) *fault {
	plan, _ := release.Of(in.Config)
	serving, newest := in.Revisions.Serving(), in.Revisions.Newest()
	if serving == nil || serving.Status.ReadyReplicas == 0 || plan.Service == "" && newest.Phase() != revision.Failed {
		return nil
	}
	for _, service := range services.usersServices() {
		selector := traffic.Unpin(service.Spec.Selector, in.Config.Name)
		reaches := slices.ContainsFunc(in.Revisions, func(r *revision.Revision) bool { return r.Status.ReadyReplicas > 0 && traffic.Selects(selector, r) })
		if !reaches && (service.Name == plan.Service || plan.Service == "" && newest.Phase() == revision.Failed && traffic.Selects(selector, newest)) {
			return &fault{"SelectorMismatch", fmt.Sprintf("the Service %s reaches no pod: its selector %s does not match those of %s", service.Name, labels.Set(service.Spec.Selector), serving.Name)}
		}
	}
	return nil
}

// unsteered reports the exceptions that the traffic controller has recorded, and the Services that get past the readiness gate.
func unsteered(revisions revision.List, services Services) *fault {
	var exceptions []string
	for _, r := range slices.Backward(revisions) {
		if asked := r.Traffic(); asked != nil && asked.Exceptions != "" {
			exceptions = append(exceptions, asked.Exceptions)
		}
	}
	if canary := traffic.Steerer(revisions); canary != nil && canary.Gated() {
		for _, service := range services.usersServices() {
			if service.Spec.PublishNotReadyAddresses && service.Name != steps.PlanOf(canary).Service && traffic.Selects(service.Spec.Selector, canary) {
				exceptions = append(exceptions, fmt.Sprintf("the Service %s also leads to %s, because it sets publishNotReadyAddresses", service.Name, canary.Name))
			}
		}
	}
	if len(exceptions) == 0 {
		return nil
	}
	return &fault{"Exceptions", strings.Join(exceptions, "; ")}
}
