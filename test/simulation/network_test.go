package simulation

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strconv"
	"time"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	trafficcontroller "github.com/dc-apiserver/dc-apiserver/pkg/controller/traffic"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/traffic"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// gatewayLag is how long after a change the gateway sends requests by it, whatever the route's status says.
const gatewayLag = 2 * time.Second

// network is the Services and the route, and what follows them at its own pace.
type network struct {
	services []*corev1.Service
	route    *gatewayv1.HTTPRoute
	// endpoints has the ready pods of each Service, as the endpoint controller has last seen them.
	endpoints map[string][]*corev1.Pod
	// backends is the gateway's view: the pods of each backend that has a weight. It is renewed at gatewayDue.
	backends   map[string][]*corev1.Pod
	gatewayDue time.Time
	// appliedService and appliedRules are the user's last versions.
	appliedService map[string]string
	appliedRules   []gatewayv1.HTTPRouteRule
	// disturbedAt is when a pod last turned unready, or the user applied their objects.
	disturbedAt time.Time
}

// applyNetwork is a GitOps tool's sync, with a new version. A replace also drops our record.
func (w *world) applyNetwork() {
	replaces := w.route == nil || w.chance(2)
	w.note("user: applies the Service and the route, replacing: %t", replaces)
	service, route := &corev1.Service{}, &gatewayv1.HTTPRoute{}
	if w.route != nil {
		stored, _ := find(w.services, "web")
		service, route = stored.DeepCopy(), w.route.DeepCopy()
	}
	if replaces {
		service.Labels, service.Annotations, route.Labels, route.Annotations = nil, nil, nil, nil
	}
	w.appliedService = map[string]string{revision.PodConfigLabel: key.Name}
	w.appliedRules = []gatewayv1.HTTPRouteRule{{BackendRefs: []gatewayv1.HTTPBackendRef{{BackendRef: gatewayv1.BackendRef{
		BackendObjectReference: gatewayv1.BackendObjectReference{Name: "web"}, Weight: new(1 + w.random.Int32N(3)),
	}}}}}
	service.APIVersion, route.APIVersion = "v1", gatewayv1.GroupVersion.String()
	service.Name, service.Kind, service.Spec.Selector = "web", "Service", w.appliedService
	route.Name, route.Kind, route.Spec.Rules, route.Spec.ParentRefs = "web", "HTTPRoute", w.appliedRules, []gatewayv1.ParentReference{{Name: "gateway"}}
	route.Generation++
	w.disturbedAt = w.clock.Now()
	w.storeService(service, false)
	if w.route == nil {
		w.storeService(&corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: "internal"}, Spec: corev1.ServiceSpec{Selector: w.appliedService}}, false)
	}
	w.storeRoute(route)
}

// usersServices are the one that plans name, and one that they know nothing of.
var usersServices = []string{"web", "internal"}

// healDrift is a GitOps tool that applies the same version again. The webhook sees that unless the server is down.
func (w *world) healDrift() {
	stored, _ := find(w.services, "web")
	service, route := stored.DeepCopy(), w.route.DeepCopy()
	service.Spec.Selector, route.Spec.Rules = w.appliedService, w.appliedRules
	if w.note("user: heals drift"); len(w.processes[0].loops) > 0 {
		service, route = admit(stored, service), admit(w.route, route)
	}
	if !maps.Equal(service.Spec.Selector, stored.Spec.Selector) || !reflect.DeepEqual(route.Spec, w.route.Spec) {
		w.note("  and finds some")
		w.disturbedAt = w.clock.Now()
		route.Generation++
		w.storeService(service, false)
		w.storeRoute(route)
	}
}

func admit[T corev1.Service | gatewayv1.HTTPRoute](stored, applied *T) *T {
	review := admissionv1.AdmissionReview{Request: &admissionv1.AdmissionRequest{
		OldObject: runtime.RawExtension{Raw: traffic.Encode(stored)}, Object: runtime.RawExtension{Raw: traffic.Encode(applied)},
	}}
	answer := httptest.NewRecorder()
	trafficcontroller.ServeWebhook(answer, httptest.NewRequestWithContext(context.Background(), http.MethodPost, "/", bytes.NewReader(traffic.Encode(review))))
	patch := traffic.Decode[admissionv1.AdmissionReview](answer.Body.Bytes()).Response.Patch
	if patch == nil {
		return applied
	}
	patched, err := traffic.Decode[jsonpatch.Patch](patch).Apply(traffic.Encode(applied))
	utilruntime.Must(err)
	return traffic.Decode[*T](patched)
}

func (w *world) stampNetwork(object metav1.Object) {
	w.version++
	object.SetResourceVersion(strconv.Itoa(w.version))
	object.SetNamespace(key.Namespace)
	w.lagGateway()
	for _, l := range w.processes[0].loops {
		l.due = l.due || l.name == "traffic" || l.name == "config"
	}
}

func (w *world) storeService(service *corev1.Service, deleted bool) {
	w.stampNetwork(service)
	w.services = put(w.services, service, deleted)
	if server := w.processes[0]; deleted {
		utilruntime.Must(server.cache.Services.Delete(service))
	} else {
		utilruntime.Must(server.cache.Services.Update(service))
	}
}

func (w *world) storeRoute(route *gatewayv1.HTTPRoute) {
	w.stampNetwork(route)
	w.route = route
}

func (w *world) lagGateway() { w.gatewayDue = cmp.Or(w.gatewayDue, w.clock.Now().Add(gatewayLag)) }

// followWithGateway is called whenever the clock has moved, since the gateway waits for nobody.
func (w *world) followWithGateway() {
	if !w.gatewayDue.IsZero() && !w.gatewayDue.After(w.clock.Now()) {
		w.backends, w.gatewayDue = w.weightedBackends(), time.Time{}
	}
}

func (w *world) weightedBackends() map[string][]*corev1.Pod {
	backends := map[string][]*corev1.Pod{}
	for _, rule := range w.route.Spec.Rules {
		for _, backend := range rule.BackendRefs {
			if *backend.Weight > 0 {
				backends[string(backend.Name)] = w.endpoints[string(backend.Name)]
			}
		}
	}
	return backends
}

// networkMoves lists what the endpoint controller, the garbage collector and the gateway's controller could do next.
func (w *world) networkMoves(moves []func()) []func() {
	for _, service := range w.services {
		selector := labels.SelectorFromValidatedSet(service.Spec.Selector)
		ready := slices.DeleteFunc(slices.Clone(w.pods), func(pod *corev1.Pod) bool {
			published := revision.PodReady(pod) || service.Spec.PublishNotReadyAddresses && pod.Status.PodIP != ""
			return !published || !selector.Matches(labels.Set(pod.Labels))
		})
		if owner := metav1.GetControllerOfNoCopy(service); owner != nil && !slices.ContainsFunc(w.controllers, func(rc *corev1.ReplicationController) bool { return rc.UID == owner.UID }) {
			moves = append(moves, func() { w.storeService(service.DeepCopy(), true); delete(w.endpoints, service.Name) })
		} else if !slices.Equal(ready, w.endpoints[service.Name]) {
			moves = append(moves, func() {
				w.endpoints[service.Name] = ready
				w.checkEndpoints(service.Name)
				w.lagGateway()
			})
		}
	}
	if w.route != nil && (len(w.route.Status.Parents) == 0 || w.route.Status.Parents[0].Conditions[0].ObservedGeneration < w.route.Generation) {
		moves = append(moves, func() {
			route := w.route.DeepCopy()
			route.Status.Parents = []gatewayv1.RouteParentStatus{{ParentRef: route.Spec.ParentRefs[0], Conditions: []metav1.Condition{{
				Type: string(gatewayv1.RouteConditionAccepted), Status: metav1.ConditionTrue, ObservedGeneration: route.Generation,
			}}}}
			w.storeRoute(route)
		})
	}
	return moves
}

// networkClient is the traffic controller's.
type networkClient struct{ *process }

func asUnstructured(object runtime.Object) *unstructured.Unstructured {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	utilruntime.Must(err)
	return &unstructured.Unstructured{Object: fields}
}

func asTyped[T corev1.Service | gatewayv1.HTTPRoute](object *unstructured.Unstructured) *T {
	typed := new(T)
	utilruntime.Must(runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, typed))
	return typed
}

func (c networkClient) Get(_ context.Context, _ string, object trafficcontroller.Object) (*unstructured.Unstructured, error) {
	if object.Kind == traffic.HTTPRoute {
		return asUnstructured(c.route), nil
	}
	service, err := lookUp(c.services, object.Name, "")
	if err != nil {
		return nil, err
	}
	return asUnstructured(service), nil
}

func (c networkClient) List(_ context.Context, _ string, kind traffic.Kind) ([]*unstructured.Unstructured, error) {
	if kind != traffic.HTTPRoute {
		return nil, nil
	}
	return []*unstructured.Unstructured{asUnstructured(c.route)}, nil
}

func (c networkClient) RunsPods(_ context.Context, _ string, selector labels.Selector) (bool, error) {
	return slices.ContainsFunc(c.pods, func(pod *corev1.Pod) bool { return selector.Matches(labels.Set(pod.Labels)) }), nil
}

func (networkClient) NodeIsLost(string) bool { return false }

func (c networkClient) Create(_ context.Context, object *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	service := asTyped[corev1.Service](object)
	err := c.write(func() error {
		c.note("%s: creates the Service %s", c.name, service.Name)
		service.Spec.ClusterIP = "10.0.0.1"
		c.storeService(service, false)
		return nil
	})
	return asUnstructured(service), err
}

func (c networkClient) Update(ctx context.Context, object *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	var kind traffic.Kind = traffic.HTTPRoute
	if object.GetKind() == "Service" {
		kind = traffic.Service{}
	}
	err := c.write(func() error {
		if object.GetName() == "web" && c.refuses(networkUpdates) {
			return errRefused
		}
		c.note("%s: updates the %s %s to %v", c.name, object.GetKind(), object.GetName(), object.Object["spec"])
		if kind == (traffic.Service{}) {
			c.storeService(asTyped[corev1.Service](object), false)
			return nil
		}
		route := asTyped[gatewayv1.HTTPRoute](object)
		if !reflect.DeepEqual(route.Spec, c.route.Spec) {
			route.Generation++
		}
		c.storeRoute(route)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return c.Get(ctx, key.Namespace, trafficcontroller.Object{Kind: kind, Name: object.GetName()})
}

func (c networkClient) Delete(_ context.Context, object *unstructured.Unstructured) error {
	return c.write(func() error {
		c.note("%s: deletes the Service %s", c.name, object.GetName())
		if _, used := c.backends[object.GetName()]; used || slices.Contains(usersServices, object.GetName()) {
			c.violate("the Service %s is deleted while requests go to it", object.GetName())
		}
		c.storeService(asTyped[corev1.Service](object), true)
		delete(c.endpoints, object.GetName())
		return nil
	})
}

func (c networkClient) ReadyEndpoints(_ context.Context, _, service string) (sets.Set[types.UID], error) {
	ready := sets.New[types.UID]()
	for _, pod := range c.endpoints[service] {
		ready.Insert(pod.UID)
	}
	return ready, nil
}

func (c networkClient) Labelled(types.NamespacedName) (found []trafficcontroller.Object) {
	for _, service := range c.services {
		if service.Labels[traffic.ConfigLabel] != "" {
			found = append(found, trafficcontroller.Object{Kind: traffic.Service{}, Name: service.Name})
		}
	}
	if c.route.Labels[traffic.ConfigLabel] != "" {
		found = append(found, trafficcontroller.Object{Kind: traffic.HTTPRoute, Name: c.route.Name})
	}
	return found
}
