package simulation

import (
	"maps"
	"reflect"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/dc-apiserver/dc-apiserver/pkg/release/steps"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/traffic"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// destinations has the pods behind each place that requests go to: the gateway's backends, and the Service itself.
func (w *world) destinations(backends map[string][]*corev1.Pod) map[string][]*corev1.Pod {
	all := map[string][]*corev1.Pod{"the Service web": w.endpoints["web"], "the Service internal": w.endpoints["internal"]}
	for name, pods := range backends {
		all["the backend "+name] = pods
	}
	return all
}

// checkDrained judges our removal of a revision's last pods while traffic is steered: the gateway, which lags, must have stopped depending on them.
func (p *process) checkDrained(rc *corev1.ReplicationController) {
	if !p.hasTraffic || !p.owns(rc) || traffic.Steerer(p.revisions()) == nil || p.cache.Config(key).Spec.SteadyReplicas() == 0 {
		return
	}
	// No controller can know of a flap or an apply at once, and requests return to a revision that was scaled to zero.
	if p.clock.Since(p.disturbedAt) <= 2*gatewayLag {
		return
	}
	ofOthers := func(pod *corev1.Pod) bool { return pod.OwnerReferences[0].UID != rc.UID }
	for name, pods := range p.destinations(p.backends) {
		if len(pods) > 0 && !slices.ContainsFunc(pods, ofOthers) && slices.ContainsFunc(p.pods, func(pod *corev1.Pod) bool { return ofOthers(pod) && revision.PodReady(pod) }) {
			p.violate("%s loses its last pods while %s has no others", rc.Name, name)
		}
	}
}

// checkTrafficIsServed runs whenever the controllers have had their say.
func (w *world) checkTrafficIsServed() {
	loops := w.processes[0].loops
	if !w.hasTraffic || len(loops) == 0 || slices.ContainsFunc(loops, func(l *loop) bool {
		return l.name == "traffic" && !l.wakeAt.IsZero() && w.clock.Since(l.wakeAt) >= -time.Second
	}) {
		return
	}
	for name, pods := range w.destinations(w.weightedBackends()) {
		if len(pods) == 0 && slices.ContainsFunc(w.pods, revision.PodReady) {
			w.violate("%s has no ready pod, while a revision has", name)
		}
	}
}

// checkTrafficIsAsPlanned looks at a healthy rollout that rests at a step.
func (w *world) checkTrafficIsAsPlanned() {
	waiting := w.needsPerson()
	if waiting == nil || !w.hasTraffic || w.config.Spec.SteadyReplicas() == 0 {
		return
	}
	progress := steps.Of(waiting)
	step, _ := progress.Current()
	if serving := w.revisions().Serving(); step.Traffic == nil || progress.HeldBy() != "" || serving.Status.ReadyReplicas == 0 || len(traffic.HealthyPods(waiting, w.pods)) == 0 {
		return
	}
	var total, toCanary int
	for _, backend := range w.route.Spec.Rules[0].BackendRefs {
		pods := w.endpoints[string(backend.Name)]
		if total += int(*backend.Weight); slices.ContainsFunc(pods, waiting.Runs) {
			toCanary += int(*backend.Weight)
		}
	}
	if direct := slices.ContainsFunc(w.endpoints["web"], waiting.Runs); toCanary*100 != *step.Traffic*total || direct != (*step.Traffic == 100) {
		w.violate("%s gets %d of %d requests, and direct ones: %t; want %d%%", waiting.Name, toCanary, total, direct, *step.Traffic)
	}
}

func (w *world) checkHandedBack() {
	if !w.hasTraffic {
		return
	}
	service := w.services[0]
	if len(w.services) > len(usersServices) || !maps.Equal(service.Spec.Selector, w.appliedService) || len(service.Labels)+len(service.Annotations) > 0 {
		w.violate("%d Services are left, and the user's is %+v", len(w.services), service)
	}
	if !reflect.DeepEqual(w.route.Spec.Rules, w.appliedRules) || len(w.route.Labels)+len(w.route.Annotations) > 0 {
		w.violate("the route is left as %+v", w.route)
	}
	for _, pod := range w.pods {
		if pod.Labels[revision.EndpointLabel] != "" || has(pod, corev1.ContainersReady) && !revision.PodReady(pod) {
			w.violate("%s is left with the labels %v and the conditions %v", pod.Name, pod.Labels, pod.Status.Conditions)
		}
	}
}

// isPreview reports whether a pod belongs to a revision whose step gives it no traffic. If an earlier step had
// Ready pods, that holds from when the server has confirmed it.
func (w *world) isPreview(pod *corev1.Pod) bool {
	owner := w.ownerOf(pod)
	if owner == nil || !w.owns(owner) {
		return false
	}
	r := revision.From(owner)
	asked := ptr.Deref(r.Traffic(), revision.Traffic{})
	if ptr.Deref(asked.Asked, -1) != 0 || w.attempts[r.UID].hadTraffic {
		return false
	}
	return asked.Steers() && asked.Steered != nil || steps.PlanOf(r).Steps[0].Traffic != nil
}

// checkEndpoints is the property that a revision at 0% is never an endpoint of a user's Service.
func (w *world) checkEndpoints(service string) {
	if at := slices.IndexFunc(w.endpoints[service], w.isPreview); at >= 0 && slices.Contains(usersServices, service) {
		w.violate("%s is at 0%%, and an endpoint of the Service %s", w.endpoints[service][at].Name, service)
	}
}

// evict is the Eviction API, under a PodDisruptionBudget that keeps all replicas but one.
func (w *world) evict(pod *corev1.Pod) {
	minAvailable := int(w.config.Spec.Replicas) - 1
	left := slices.DeleteFunc(slices.Clone(w.pods), func(other *corev1.Pod) bool { return other == pod || !revision.PodReady(other) })
	if len(left) < minAvailable {
		return
	}
	w.note("fault: %s is evicted", pod.Name)
	if slices.ContainsFunc(left, w.isPreview) {
		w.violate("the budget counts a revision at 0%% when %s is evicted", pod.Name)
	}
	w.disturbedAt = w.clock.Now()
	w.evicted.Insert(pod.UID)
	w.terminate(pod)
}
