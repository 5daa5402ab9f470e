package traffic

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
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

// isOwnService tells a revision's Service from a user's that carries our label.
func isOwnService(object *unstructured.Unstructured) bool {
	owner := metav1.GetControllerOfNoCopy(object)
	return isService(object) && owner != nil && owner.Kind == "ReplicationController" && owner.Name == object.GetName()
}

// isRestoredOwnService recognizes a revision's Service that has lost its owner, as it does in a backup.
func isRestoredOwnService(object *unstructured.Unstructured) bool {
	config, _, named := revision.ParseName(object.GetName())
	selector, _, _ := unstructured.NestedStringMap(object.Object, "spec", "selector")
	return isService(object) && named && metav1.GetControllerOfNoCopy(object) == nil && object.GetAnnotations()[RecordAnnotation] == "" &&
		object.GetLabels()[traffic.ConfigLabel] == config && maps.Equal(selector, traffic.OwnSelector(config, object.GetName()))
}

// provideOwnService returns the cluster IP of the revision's Service.
func (p *pass) provideOwnService(ctx context.Context) (string, error) {
	own, err := p.cluster.Get(ctx, p.canary.Namespace, serviceNamed(p.canary.Name))
	switch {
	case apierrors.IsNotFound(err):
		own, err = p.createOwnService(ctx)
	case err != nil:
	case isRestoredOwnService(own):
		own.SetOwnerReferences([]metav1.OwnerReference{traffic.OwnerOfService(p.canary)})
		own, err = p.cluster.Update(ctx, own)
	case !metav1.IsControlledBy(own, p.canary):
		err = waitFor("the Service %s exists and does not belong to the revision of that name; delete or rename it", own.GetName())
	case own.GetAnnotations()[unusedAnnotation] != "": // The rollout is being retried.
		unstructured.RemoveNestedField(own.Object, "metadata", "annotations", unusedAnnotation)
		own, err = p.cluster.Update(ctx, own)
	default:
		own, err = p.followPorts(ctx, own)
	}
	if err != nil {
		return "", err
	}
	address, _, err := unstructured.NestedString(own.Object, "spec", "clusterIP")
	return address, err
}

// followPorts copies the ports of the user's Service. If that Service is unusable it does nothing, and steer reports why.
func (p *pass) followPorts(ctx context.Context, own *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	_, users, err := p.service(ctx, p.canary)
	if errors.As(err, new(waitError)) {
		return own, nil
	}
	if err != nil {
		return nil, err
	}
	wanted, err := runtime.DefaultUnstructuredConverter.ToUnstructured(traffic.OwnService(p.canary, users))
	if err != nil {
		return nil, err
	}
	ports, _, _ := unstructured.NestedSlice(wanted, "spec", "ports")
	if present, _, _ := unstructured.NestedSlice(own.Object, "spec", "ports"); reflect.DeepEqual(present, ports) {
		return own, nil
	}
	if err := unstructured.SetNestedSlice(own.Object, ports, "spec", "ports"); err != nil {
		return nil, err
	}
	return p.cluster.Update(ctx, own)
}

func (p *pass) createOwnService(ctx context.Context) (*unstructured.Unstructured, error) {
	_, users, err := p.service(ctx, p.canary)
	if err != nil {
		return nil, err
	}
	own := traffic.OwnService(p.canary, users)
	if own.Labels = (labels.Set{traffic.ConfigLabel: p.Config.Name}); p.plan.Route != "" {
		own.Annotations = map[string]string{drainAnnotation: p.plan.Drain.String()}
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

// retire deletes a revision's Service, or returns how long it has to stay.
func retire(ctx context.Context, cluster Cluster, own *unstructured.Unstructured, now time.Time) (time.Duration, error) {
	annotations := own.GetAnnotations()
	drain, _ := time.ParseDuration(annotations[drainAnnotation]) // Without a route it has none.
	since, err := time.Parse(time.RFC3339Nano, annotations[unusedAnnotation])
	if err != nil && drain > 0 {
		annotations[unusedAnnotation] = now.UTC().Format(time.RFC3339Nano)
		own.SetAnnotations(annotations)
		_, err = cluster.Update(ctx, own)
		return drain, err
	}
	if left := since.Add(drain).Sub(now); left > 0 {
		return left, nil
	}
	return 0, apierror.IgnoreNotFound(cluster.Delete(ctx, own))
}
