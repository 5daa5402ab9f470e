package traffic

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
)

// gatewayRoute is what all kinds of Gateway API route have in common.
type gatewayRoute struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              gatewayv1.CommonRouteSpec `json:"spec"`
	Status            gatewayv1.RouteStatus     `json:"status"`
}

// ObjectionError is a condition by which a gateway turns an object down.
type ObjectionError struct {
	Gateway, Kind, Name string
	Condition           metav1.Condition
}

func (e ObjectionError) Error() string {
	return fmt.Sprintf("the gateway %s says %s=%s of the %s %s (%s): %s", e.Gateway, e.Condition.Type, e.Condition.Status, e.Kind, e.Name, e.Condition.Reason, e.Condition.Message)
}

func (*gatewayRouter) Accepted(object *unstructured.Unstructured) error {
	return GatewayAccepts(object)
}

// GatewayAccepts takes any kind of route. It needs one parent to confirm the route, and none to object.
// A parent that reports nothing, or whose listener is for other namespaces, takes no requests and is left out.
func GatewayAccepts(object *unstructured.Unstructured) error {
	var route gatewayRoute
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &route); err != nil {
		return fmt.Errorf("the %s %s cannot be read: %w", object.GetKind(), object.GetName(), err)
	}
	confirmed, unconfirmed := false, fmt.Errorf("no gateway has accepted the %s %s", object.GetKind(), route.Name)
	for _, parent := range route.Status.Parents {
		accepted := meta.FindStatusCondition(parent.Conditions, string(gatewayv1.RouteConditionAccepted))
		if accepted == nil || !route.hasParent(parent.ParentRef) || route.superseded(parent.ParentRef, accepted.ObservedGeneration) {
			continue
		}
		// Linkerd gives no generation. The plan's drain has to cover its lag.
		if accepted.ObservedGeneration != 0 && accepted.ObservedGeneration < route.Generation {
			return fmt.Errorf("the gateway %s has yet to confirm the %s %s", parent.ParentRef.Name, object.GetKind(), route.Name)
		}
		switch at := slices.IndexFunc(parent.Conditions, objects); {
		case at < 0:
			confirmed = true
		case notAllowed(*accepted):
			unconfirmed = ObjectionError{string(parent.ParentRef.Name), object.GetKind(), route.Name, *accepted}
		default:
			return ObjectionError{string(parent.ParentRef.Name), object.GetKind(), route.Name, parent.Conditions[at]}
		}
	}
	if !confirmed {
		return unconfirmed
	}
	return nil
}

// NotAllowed reports whether the listeners are for other namespaces or kinds.
func (e ObjectionError) NotAllowed() bool { return notAllowed(e.Condition) }

func notAllowed(accepted metav1.Condition) bool {
	return accepted.Reason == string(gatewayv1.RouteReasonNotAllowedByListeners)
}

func objects(condition metav1.Condition) bool {
	switch gatewayv1.RouteConditionType(condition.Type) {
	case gatewayv1.RouteConditionAccepted:
		return condition.Status != metav1.ConditionTrue
	case gatewayv1.RouteConditionResolvedRefs:
		return condition.Status == metav1.ConditionFalse
	case gatewayv1.RouteConditionPartiallyInvalid:
		return condition.Status == metav1.ConditionTrue
	}
	return false
}

func (r *gatewayRoute) hasParent(reported gatewayv1.ParentReference) bool {
	return slices.ContainsFunc(r.Spec.ParentRefs, func(asked gatewayv1.ParentReference) bool { return r.sameParent(asked, reported) })
}

// sameParent lets a gateway fill in a listener or port that the route leaves open.
func (r *gatewayRoute) sameParent(asked, reported gatewayv1.ParentReference) bool {
	own := gatewayv1.Namespace(r.Namespace)
	return asked.Name == reported.Name && ptr.Deref(asked.Namespace, own) == ptr.Deref(reported.Namespace, own) &&
		(asked.SectionName == nil || reported.SectionName == nil || *asked.SectionName == *reported.SectionName)
}

// superseded reports whether the status has a newer entry for the same parent. An uninstalled gateway controller leaves its entry behind.
func (r *gatewayRoute) superseded(parent gatewayv1.ParentReference, generation int64) bool {
	return slices.ContainsFunc(r.Status.Parents, func(other gatewayv1.RouteParentStatus) bool {
		accepted := meta.FindStatusCondition(other.Conditions, string(gatewayv1.RouteConditionAccepted))
		return r.sameParent(parent, other.ParentRef) && accepted != nil && accepted.ObservedGeneration > generation
	})
}
