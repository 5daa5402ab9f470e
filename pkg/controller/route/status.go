package route

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/apierror"
	routev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/route/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/limits/writebudget"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/traffic"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/route"
)

const (
	reasonNoGateway   = "GatewayNotFound"
	reasonPending     = "Pending"
	reasonNotAccepted = "NotAccepted"
)

// verdict is the condition Admitted. The zero value decides nothing.
type verdict struct {
	status          corev1.ConditionStatus
	reason, message string
	// address is the host name of an Ingress's load balancer.
	address string
}

func (v verdict) isSet() bool { return v.status != "" }

func refused(reason, format string, args ...any) verdict {
	return verdict{status: corev1.ConditionFalse, reason: reason, message: fmt.Sprintf(format, args...)}
}

func pending(format string, args ...any) verdict {
	return verdict{status: corev1.ConditionUnknown, reason: reasonPending, message: fmt.Sprintf(format, args...)}
}

// verdictOf names every finding that is not harmless. The reason is that of one that keeps the Route from being served, if any does.
func verdictOf(findings []route.Finding) (v verdict) {
	var messages []string
	for _, finding := range findings {
		if finding.Reason.Harmless() {
			continue
		}
		if messages = append(messages, finding.String()); !route.Reason(v.reason).Blocks() {
			v.status, v.reason = corev1.ConditionFalse, string(finding.Reason)
		}
	}
	v.message = strings.Join(messages, "; ")
	return v
}

// acceptance is what the gateway or the ingress controller says of the objects.
func acceptance(r *routev1.Route, objects []*unstructured.Unstructured) verdict {
	result := verdict{status: corev1.ConditionTrue}
	for _, object := range objects {
		var err error
		switch route.KindOf(object) {
		case route.Ingress:
			addresses, _, _ := unstructured.NestedSlice(object.Object, "status", "loadBalancer", "ingress")
			if len(addresses) == 0 {
				return pending("no ingress controller has given the Ingress %s an address", object.GetName())
			}
			result.address, _ = addresses[0].(map[string]any)["hostname"].(string)
		case route.HTTPRoute, route.TLSRoute:
			err = traffic.GatewayAccepts(object)
		case route.BackendTLSPolicy:
			err = policyObjection(object)
		}
		switch objection, objects := errors.AsType[traffic.ObjectionError](err); {
		case objection.NotAllowed() && object.GetName() != r.Name: // The platform keeps plain HTTP for its own redirect.
		case objects:
			return refused(reasonNotAccepted, "%v", err)
		case err != nil:
			return pending("%v", err)
		}
	}
	return result
}

// policyObjection does not wait for a status, because a gateway gives none to the policy of a Service that is not in use.
func policyObjection(object *unstructured.Unstructured) error {
	var policy gatewayv1.BackendTLSPolicy
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &policy); err != nil {
		return err
	}
	for _, ancestor := range policy.Status.Ancestors {
		for _, condition := range ancestor.Conditions {
			// Of two policies for one Service, the older counts. Both turn on TLS.
			if condition.Status == metav1.ConditionFalse && condition.ObservedGeneration == policy.Generation && condition.Reason != string(gatewayv1.PolicyReasonConflicted) {
				return traffic.ObjectionError{Gateway: string(ancestor.AncestorRef.Name), Kind: policy.Kind, Name: policy.Name, Condition: condition}
			}
		}
	}
	return nil
}

func (s *syncer) writeStatus(ctx context.Context, r *routev1.Route, v verdict) error {
	before := route.Admitted(r)
	if v.reason == reasonPending && before.Status == corev1.ConditionTrue && r.Status.Ingress[0].Host == s.statusHost(r) && s.view.isSteered(r) {
		return nil // The gateway confirms each step of a release a moment late. The Route is served meanwhile.
	}
	admitted := routev1.RouteIngressCondition{
		Type: routev1.RouteAdmitted, Status: v.status, Reason: v.reason, Message: revision.OneLine(v.message), LastTransitionTime: before.LastTransitionTime,
	}
	if v.status != before.Status {
		admitted.LastTransitionTime = new(metav1.Now())
	}
	next := r.DeepCopy()
	next.Status.Ingress = []routev1.RouteIngress{{
		Host: s.statusHost(r), RouterName: cmp.Or(s.Settings.Gateway.Name, s.Settings.IngressClass, "default"),
		Conditions: []routev1.RouteIngressCondition{admitted}, WildcardPolicy: r.Spec.WildcardPolicy, RouterCanonicalHostname: v.address,
	}}
	if equality.Semantic.DeepEqual(next.Status, r.Status) {
		return nil
	}
	write := writebudget.Write{Namespace: r.Namespace, Object: r.UID, Milestone: strconv.FormatInt(r.Generation, 10), Bytes: next.Size()}
	return s.budget.Do(write, func() error {
		_, err := s.Own.RouteV1().Routes(r.Namespace).UpdateStatus(ctx, next, metav1.UpdateOptions{FieldManager: fieldManager})
		return apierror.IgnoreNotFound(err)
	})
}

func (s *syncer) statusHost(r *routev1.Route) string {
	return cmp.Or(r.Spec.Host, route.GeneratedHost(r, s.Settings.Domain))
}
