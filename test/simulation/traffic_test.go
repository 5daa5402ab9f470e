package simulation

import (
	"maps"
	"reflect"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/release/steps"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/traffic"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// destinations has the pods behind each place that requests go to: the gateway's backends, and the Service itself.
func (w *world) destinations(backends map[string][]*corev1.Pod) map[string][]*corev1.Pod {
	all := map[string][]*corev1.Pod{"the Service web": w.endpoints["web"]}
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
	if serving := w.revisions().Serving(); step.Traffic == nil || progress.HeldBy() != "" || serving.Status.ReadyReplicas == 0 || waiting.Status.ReadyReplicas == 0 {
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
	if len(w.services) > 1 || !maps.Equal(service.Spec.Selector, w.appliedService) || len(service.Labels)+len(service.Annotations) > 0 {
		w.violate("%d Services are left, and the user's is %+v", len(w.services), service)
	}
	if !reflect.DeepEqual(w.route.Spec.Rules, w.appliedRules) || len(w.route.Labels)+len(w.route.Annotations) > 0 {
		w.violate("the route is left as %+v", w.route)
	}
}
