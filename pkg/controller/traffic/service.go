package traffic

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/dc-apiserver/dc-apiserver/pkg/apierror"
	"github.com/dc-apiserver/dc-apiserver/pkg/release"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/traffic"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// userService is the Service that a plan names.
type userService struct {
	*userObject
	// unsteered has the selector as the user wrote it.
	unsteered *corev1.Service
}

// service reads the user's Service, which must select this revision's pods when it is not steered.
func (p *pass) service(ctx context.Context, r *revision.Revision) (*userService, error) {
	if p.plan.Service == "" {
		return nil, waitFor("the release plan of %s names no Service", p.canary.Name)
	}
	found, err := p.cluster.Get(ctx, p.key.Namespace, serviceNamed(p.plan.Service))
	if apierrors.IsNotFound(err) {
		return nil, waitFor("the Service %s does not exist", p.plan.Service)
	}
	if err != nil {
		return nil, err
	}
	service := &userService{userObject: asUserObject(found)}
	if other := service.record.Config; other != "" && other != p.key.Name && p.answer.Steers() {
		return nil, waitFor("the config %s steers the %s", other, service)
	}
	if service.unsteered, err = asService(found); err != nil {
		return nil, err
	}
	service.unsteered.Spec.Selector = traffic.Decode[traffic.Selector](service.original())
	if err := traffic.CheckService(service.unsteered, ptr.Deref(r.Spec.Template, corev1.PodTemplateSpec{}).Labels, r.Name); err != nil {
		return nil, waitFor("%v", err)
	}
	return service, nil
}

func asService(object *unstructured.Unstructured) (*corev1.Service, error) {
	service := &corev1.Service{}
	return service, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, service)
}

// mayWrite asks for the config's current plan. The rights of its author were reviewed, whereas anyone who may update
// the revision can edit its copy of the plan.
func (p *pass) mayWrite(service *userService) bool {
	current, _ := release.Of(p.Config)
	return service.record.Config == p.key.Name || current.Service == service.GetName()
}

// gateIsNotEnough reports whether the Service has to be pinned in order to lead to the stable revision alone.
func (p *pass) gateIsNotEnough(service *userService, stable *revision.Revision) bool {
	return !p.answer.UsesGate || service.unsteered.Spec.PublishNotReadyAddresses || !traffic.Selects(service.unsteered.Spec.Selector, stable)
}

// whyNoPin says why the Service should not be narrowed to one revision, or returns "".
func (p *pass) whyNoPin(ctx context.Context, service *userService) (string, error) {
	if !p.mayWrite(service) {
		return "the config's release plan no longer names it", nil
	}
	if shared, err := p.isShared(ctx, service); err != nil || !shared {
		return "", err
	}
	return "it also leads to another workload", nil
}

// isShared reports whether the Service selects pods of another workload. A rollout of release 0.2.0 pins it whatever it selects.
func (p *pass) isShared(ctx context.Context, service *userService) (bool, error) {
	others, err := labels.Parse(fmt.Sprintf("%s,%s!=%s,!%s", labels.Set(service.unsteered.Spec.Selector), revision.PodConfigLabel, p.key.Name, revision.HelperLabel))
	if err != nil || !p.answer.UsesGate {
		return false, err
	}
	return p.cluster.RunsPods(ctx, p.key.Namespace, others)
}

// narrow pins the Service to the stable revision. Keeping requests from the canary comes before another workload's share.
func (p *pass) narrow(ctx context.Context, service *userService, stable *revision.Revision) error {
	pinErr := p.pin(ctx, service, revision.PodRevisionLabel, stable)
	shared, err := p.isShared(ctx, service)
	if shared {
		p.except(p.canary.Name, "the Service %s leads only to %s and not to its other workload, because nothing else keeps %s out of it", service.GetName(), stable.Name, p.canary.Name)
	}
	return cmp.Or(pinErr, err)
}

func (p *pass) setPin(ctx context.Context, service *userService, label string, to *revision.Revision) error {
	if !p.mayWrite(service) {
		return waitFor("the config's release plan no longer names the %s", service)
	}
	return p.set(ctx, service.userObject, service.original(), traffic.Encode(traffic.Pin(service.unsteered.Spec.Selector, label, to)))
}

// pin has the user's Service select one revision, and fails until its endpoints follow.
func (p *pass) pin(ctx context.Context, service *userService, label string, to *revision.Revision) error {
	if err := p.setPin(ctx, service, label, to); err != nil {
		return err
	}
	return p.awaitEndpoints(ctx, service.GetName(), to, func(pod *corev1.Pod) bool { return !to.Runs(pod) })
}

// pinByEndpointLabel pins the Service to the canary by a label that other pods can be given, should the hand-back be refused.
func (p *pass) pinByEndpointLabel(ctx context.Context, service *userService) error {
	labelled := slices.ContainsFunc(traffic.ReadyPods(p.canary, p.Pods), func(pod *corev1.Pod) bool { return pod.Labels[revision.EndpointLabel] == p.canary.Name })
	if !labelled || !p.canary.LabelsNewPods() {
		return cmp.Or(p.release(ctx, service.userObject), waitFor("the pods of %s have yet to become Ready", p.canary.Name))
	}
	return p.pin(ctx, service, revision.EndpointLabel, p.canary)
}

// releaseService hands back the plan's Service, whatever it selects.
func (p *pass) releaseService(ctx context.Context) error {
	if p.plan.Service == "" {
		return nil
	}
	found, err := p.cluster.Get(ctx, p.key.Namespace, serviceNamed(p.plan.Service))
	if err != nil {
		return p.unlessNeverSteered(err)
	}
	return p.release(ctx, asUserObject(found))
}

// unlessNeverSteered drops the error of a read that shows there to be nothing to hand back.
func (p *pass) unlessNeverSteered(err error) error {
	if apierrors.IsForbidden(err) && p.answer.Steered == nil {
		return nil
	}
	return apierror.IgnoreNotFound(err)
}

// awaitEndpoints fails until the Service leads to a pod of this revision, if one can take requests, and to no unwanted pod.
func (p *pass) awaitEndpoints(ctx context.Context, service string, r *revision.Revision, unwanted func(*corev1.Pod) bool) error {
	ready, err := p.cluster.ReadyEndpoints(ctx, r.Namespace, service)
	if err != nil {
		return err
	}
	addressed := slices.DeleteFunc(traffic.HealthyPods(r, p.Pods), func(pod *corev1.Pod) bool { return pod.Status.PodIP == "" })
	if len(addressed) > 0 && !slices.ContainsFunc(addressed, func(pod *corev1.Pod) bool { return ready.Has(pod.UID) }) ||
		unwanted != nil && slices.ContainsFunc(p.Pods, func(pod *corev1.Pod) bool { return ready.Has(pod.UID) && unwanted(pod) }) {
		return waitError{fmt.Sprintf("the endpoints of the Service %s have yet to be the pods of %s", service, r.Name), endpointsRecheck}
	}
	return nil
}
