package route

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/dc-apiserver/dc-apiserver/pkg/apierror"
	"github.com/dc-apiserver/dc-apiserver/pkg/apis/optional"
	routev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/route/v1"
	trafficcontroller "github.com/dc-apiserver/dc-apiserver/pkg/controller/traffic"
	"github.com/dc-apiserver/dc-apiserver/pkg/limits/writebudget"
	"github.com/dc-apiserver/dc-apiserver/pkg/route"
)

const fieldManager = "dc-apiserver"

// contentFields are the top-level fields that the controller writes, in any kind.
var contentFields = []string{"spec", "type", "data"}

// keep creates and updates the objects in their order, and returns them as they are stored. It stops at the first that is refused.
func (s *syncer) keep(ctx context.Context, r *routev1.Route, wanted []route.Object) (kept []*unstructured.Unstructured, refusal verdict, _ error) {
	for _, object := range wanted {
		kind := route.KindOf(object)
		if !s.view.serves(kind) {
			return kept, refused(reasonNoGateway, "this cluster does not serve %s of %s", kind.Name, route.GatewayAPI), nil
		}
		stored, err := s.keepOne(ctx, r, kind, object)
		switch {
		case errors.Is(err, errForeign):
			return kept, refused("NameInUse", "the %s %s %v; delete it, or rename the Route", kind.Name, object.GetName(), err), nil
		case apierror.IsRefusal(err):
			return kept, refused("Refused", "the cluster refuses the %s %s: %v", kind.Name, object.GetName(), err), nil
		case err != nil:
			return nil, verdict{}, err
		}
		kept = append(kept, stored)
	}
	return kept, verdict{}, nil
}

var errForeign = errors.New("exists, and was not made for this Route")

func (s *syncer) keepOne(ctx context.Context, r *routev1.Route, kind route.Kind, object route.Object) (*unstructured.Unstructured, error) {
	client := s.Dynamic.Resource(kind.Resource).Namespace(r.Namespace)
	desired, err := asStored(object)
	if err != nil {
		return nil, err
	}
	live := s.view.object(kind, r.Namespace, object.GetName())
	if live == nil {
		route.Claim(desired, r)
		created, err := client.Create(ctx, desired, metav1.CreateOptions{FieldManager: fieldManager})
		if err == nil {
			return created, s.undoIfDeleted(ctx, r, kind, created)
		}
		if !apierrors.IsAlreadyExists(err) {
			return nil, err
		}
		if live, err = client.Get(ctx, object.GetName(), metav1.GetOptions{}); err != nil {
			return nil, err
		}
	}
	if route.MadeFor(live) != r.Name {
		return nil, errForeign
	}
	next := updated(live, desired, r)
	if equality.Semantic.DeepEqual(next, live) {
		return live, nil
	}
	// Another controller may keep undoing this write.
	write := writebudget.Write{Namespace: r.Namespace, Object: live.GetUID(), Milestone: strconv.FormatInt(r.Generation, 10), Bytes: r.Size()}
	err = s.budget.Do(write, func() (err error) {
		live, err = client.Update(ctx, next, metav1.UpdateOptions{FieldManager: fieldManager})
		return err
	})
	return live, err
}

// updated returns the live object with the desired content. It keeps what others have added to the metadata.
func updated(live, desired *unstructured.Unstructured, r *routev1.Route) *unstructured.Unstructured {
	next := live.DeepCopy()
	route.Claim(next, r)
	// A deletion of the Route that did not go through has left this reference.
	if owners := next.GetOwnerReferences(); slices.ContainsFunc(owners, route.IsOwner) {
		next.SetOwnerReferences(slices.DeleteFunc(owners, route.IsOwner))
	}
	for _, name := range contentFields {
		if content, isSet := desired.Object[name]; isSet {
			next.Object[name] = content
		}
	}
	switch route.KindOf(live) {
	case route.HTTPRoute:
		trafficcontroller.KeepSteering(next, live)
	case route.Ingress:
		// The host gives a new Ingress the default class.
		if class, isSet := live.Object["spec"].(map[string]any)["ingressClassName"]; isSet && next.Object["spec"].(map[string]any)["ingressClassName"] == nil {
			next.Object["spec"].(map[string]any)["ingressClassName"] = class
		}
	}
	return next
}

// undoIfDeleted is for a Route that was deleted while the cache still had it. The registry has not seen the new object.
func (s *syncer) undoIfDeleted(ctx context.Context, r *routev1.Route, kind route.Kind, created *unstructured.Unstructured) error {
	current, err := s.Own.RouteV1().Routes(r.Namespace).Get(ctx, r.Name, metav1.GetOptions{})
	if !apierrors.IsNotFound(err) && (err != nil || current.DeletionTimestamp == nil) {
		return err
	}
	return cmp.Or[error](s.remove(ctx, kind, created), apierrors.NewConflict(optional.Routes.Resource, r.Name, errors.New("it has been deleted")))
}

// prune deletes the Route's objects but those that are current. It leaves one that is out of date if spare says so and it lacks no protection.
func (s *syncer) prune(ctx context.Context, r *routev1.Route, current []*unstructured.Unstructured, spare func(route.Kind) bool) error {
	for _, object := range s.view.madeFor(r.Namespace, r.Name) {
		switch kind := route.KindOf(object); {
		case slices.ContainsFunc(current, func(other *unstructured.Unstructured) bool { return other.GetUID() == object.GetUID() }):
		case kind == route.Secret && r.Spec.TLS != nil && r.Spec.TLS.Key != "": // A listener of the Gateway may name it.
		case spare(kind) && !route.LacksProtections(object, r):
		default:
			if err := s.remove(ctx, kind, object); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *syncer) remove(ctx context.Context, kind route.Kind, object *unstructured.Unstructured) error {
	options := metav1.NewPreconditionDeleteOptions(string(object.GetUID()))
	return apierror.IgnoreNotFound(s.Dynamic.Resource(kind.Resource).Namespace(object.GetNamespace()).Delete(ctx, object.GetName(), *options))
}
