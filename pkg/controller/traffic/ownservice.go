package traffic

import (
	"context"
	"fmt"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/dc-apiserver/dc-apiserver/pkg/apierror"
	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/traffic"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// A gateway goes on using a revision's Service for a moment after the route has stopped naming it.
const (
	// drainAnnotation is how long the Service outlives its use.
	drainAnnotation  = extension.Prefix + "drain"
	unusedAnnotation = extension.Prefix + "unused-since"
)

// isRestoredOwnService recognizes a revision's Service that has lost its owner, as it does in a backup.
func isRestoredOwnService(object *unstructured.Unstructured) bool {
	config, _, named := revision.ParseName(object.GetName())
	selector, _, _ := unstructured.NestedStringMap(object.Object, "spec", "selector")
	return isService(object) && named && metav1.GetControllerOfNoCopy(object) == nil && object.GetAnnotations()[RecordAnnotation] == "" &&
		object.GetLabels()[traffic.ConfigLabel] == config && maps.Equal(traffic.Unpin(selector, config), traffic.Selector{revision.PodConfigLabel: config})
}

// announceHost provides the canary's own Service, and records its address once it has endpoints.
func (p *pass) announceHost(ctx context.Context) error {
	if p.isStuckOn(p.canary.Name) {
		return waitFor("the traffic of an earlier attempt has yet to be handed back")
	}
	own, err := p.cluster.Get(ctx, p.key.Namespace, serviceNamed(p.canary.Name))
	switch {
	case apierrors.IsNotFound(err):
		own, err = p.createOwnService(ctx)
	case err != nil:
	case !metav1.IsControlledBy(own, p.canary) && !isRestoredOwnService(own):
		err = waitFor("the Service %s exists and does not belong to the revision of that name; delete or rename it", own.GetName())
	default:
		err = p.updateOwnService(ctx, own)
	}
	if err != nil || len(traffic.HealthyPods(p.canary, p.Pods)) == 0 {
		return err
	}
	if err := p.awaitEndpoints(ctx, p.canary.Name, p.canary, func(pod *corev1.Pod) bool { return !p.canary.Runs(pod) }); err != nil {
		return err
	}
	if p.answer.Host, _, err = unstructured.NestedString(own.Object, "spec", "clusterIP"); p.answer.Host == corev1.ClusterIPNone {
		p.answer.Host = own.GetName() + "." + own.GetNamespace() + ".svc"
	}
	return err
}

// maintainOwnService keeps the Service of a revision that has failed in order, while requests drain from it.
func (p *pass) maintainOwnService(ctx context.Context) error {
	own, err := p.cluster.Get(ctx, p.key.Namespace, serviceNamed(p.canary.Name))
	if err == nil && metav1.IsControlledBy(own, p.canary) && !p.isStuckOn(p.canary.Name) {
		err = p.editService(ctx, own, p.selectCanary)
	}
	if isRefusal(err) {
		return nil
	}
	return apierror.IgnoreNotFound(err)
}

// selectCanary selects by the pods' readiness where it can. Gated pods are never Ready, so the server labels the healthy ones.
func (p *pass) selectCanary(own *corev1.Service) {
	label := revision.PodRevisionLabel
	if own.Spec.PublishNotReadyAddresses = p.publishesUnready(); own.Spec.PublishNotReadyAddresses {
		label = revision.EndpointLabel
	}
	own.Spec.Selector = traffic.OwnSelector(p.key.Name, label, p.canary.Name)
}

// updateOwnService follows the user's Service. If that one is unusable, steer reports why.
func (p *pass) updateOwnService(ctx context.Context, own *unstructured.Unstructured) error {
	users, err := p.service(ctx, p.canary)
	if err != nil && !isWait(err) {
		return err
	}
	return p.editService(ctx, own, func(own *corev1.Service) {
		if metav1.GetControllerOfNoCopy(own) == nil {
			own.OwnerReferences = []metav1.OwnerReference{traffic.OwnerOfService(p.canary)}
		}
		delete(own.Annotations, unusedAnnotation) // The rollout is being retried.
		if p.selectCanary(own); users != nil {
			traffic.Mirror(own, users.unsteered)
		}
	})
}

func (p *pass) createOwnService(ctx context.Context) (*unstructured.Unstructured, error) {
	users, err := p.service(ctx, p.canary)
	if err != nil {
		return nil, err
	}
	own := traffic.NewOwnService(p.canary, users.unsteered, p.plan.Route != "")
	traffic.Mirror(own, users.unsteered)
	if p.selectCanary(own); p.plan.Route != "" {
		metav1.SetMetaDataAnnotation(&own.ObjectMeta, drainAnnotation, p.plan.Drain.String())
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(own)
	if err != nil {
		return nil, err
	}
	created, err := p.cluster.Create(ctx, &unstructured.Unstructured{Object: fields})
	if err != nil {
		return nil, fmt.Errorf("creating the Service %s: %w", own.Name, err)
	}
	return created, nil
}

// editService updates a revision's Service, if edit changes it.
func (p *pass) editService(ctx context.Context, object *unstructured.Unstructured, edit func(*corev1.Service)) error {
	before, err := asService(object)
	if err != nil {
		return err
	}
	after := before.DeepCopy()
	if edit(after); equality.Semantic.DeepEqual(before, after) {
		return nil
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(after)
	if err != nil {
		return err
	}
	if _, err = p.cluster.Update(ctx, &unstructured.Unstructured{Object: fields}); err != nil {
		return fmt.Errorf("updating the Service %s: %w", after.Name, err)
	}
	return nil
}

// retire deletes a revision's Service once its drain is over.
func (p *pass) retire(ctx context.Context, own *unstructured.Unstructured) error {
	drain, _ := time.ParseDuration(own.GetAnnotations()[drainAnnotation]) // Without a route it has none.
	since, err := time.Parse(time.RFC3339Nano, own.GetAnnotations()[unusedAnnotation])
	if err != nil && drain > 0 {
		p.recheckAfter(drain)
		return p.editService(ctx, own, func(own *corev1.Service) { own.Annotations[unusedAnnotation] = p.Now.UTC().Format(time.RFC3339Nano) })
	}
	if left := since.Add(drain).Sub(p.Now); left > 0 {
		p.recheckAfter(left)
		return nil
	}
	return apierror.IgnoreNotFound(p.cluster.Delete(ctx, own))
}
