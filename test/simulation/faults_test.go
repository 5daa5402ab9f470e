package simulation

import (
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// injectFault has the faults that come between writes. Those of a write itself are in process.write.
func (w *world) injectFault() {
	switch choice := w.random.IntN(16); {
	case choice < 3:
		w.stall(pick(w, time.Second, time.Second, 10*time.Second, 2*timeout))
	case choice == 3:
		w.serverOutage()
	case choice < 6:
		w.refuse(pick(w, podCreations, scaleUps), pick(w, 5*time.Second, 5*timeout))
	case choice == 6 && len(w.controllers) > 0:
		w.note("fault: the garbage collector gets a 404 for the config")
		w.collect(pick(w, w.controllers...))
	case choice == 7 && w.hasTraffic:
		w.healDrift()
	case choice == 8 && w.hasTraffic:
		w.refuse(networkUpdates, pick(w, 5*time.Second, 5*timeout))
	case len(w.pods) > 0:
		w.strike(pick(w, w.pods...))
	}
}

// stall lets time pass while nothing at all happens.
func (w *world) stall(span time.Duration) {
	w.note("fault: everything stalls for %s", span)
	w.delayRollouts(span)
	w.setClock(w.clock.Now().Add(span))
	w.movedAt, w.stalled = w.clock.Now(), true
}

// serverOutage outlasts the timeout, while the cluster and the deployers go on. It excuses no failure.
func (w *world) serverOutage() {
	w.note("fault: the server is down")
	server, end := w.processes[0], w.clock.Now().Add(2*timeout)
	server.loops, w.outageEnd = nil, end
	for w.violation == nil && w.clock.Now().Before(end) {
		w.step()
	}
	w.note("the server is back")
	w.processes[0] = w.startServer()
}

func (w *world) strike(pod *corev1.Pod) {
	switch {
	case w.isCutOff(pod):
	case !isHelper(pod) && w.hasTraffic && w.chance(2):
		w.evict(pod)
	case !isHelper(pod):
		if revision.PodHealthy(pod) {
			w.disturbedAt = w.clock.Now()
			w.setReady(pod, false)
		}
	case isDeployer(pod) && pod.Status.Phase == corev1.PodRunning && w.chance(4):
		w.disconnect(pod)
	case w.chance(4):
		w.note("fault: the node of %s is cut off", pod.Name)
		w.cutOff[pod.UID] = w.clock.Now().Add(2 * time.Minute)
		w.noteLost(pod)
		w.stopDeployer(pod)
		w.delayRollouts(time.Minute)
		w.terminate(pod)
	case w.chance(2):
		w.note("fault: %s is evicted", pod.Name)
		w.noteLost(pod)
		w.terminate(pod)
	default:
		w.note("fault: %s vanishes with its node", pod.Name)
		w.noteLost(pod)
		w.removePod(pod)
	}
}

func (w *world) isCutOff(pod *corev1.Pod) bool { return w.cutOff[pod.UID].After(w.clock.Now()) }

// disconnect leaves a deployer running with no way to the API server. Nothing times a script out.
func (w *world) disconnect(deployer *corev1.Pod) {
	if a := w.attemptOf(deployer); a != nil && a.config.Spec.Strategy.CustomParams == nil {
		w.note("fault: %s cannot reach the API server", deployer.Name)
		w.stopDeployer(deployer)
		a.excused, a.disconnected = true, true
	}
}

// requests is a kind of request that a quota or an admission rule can refuse.
type requests string

const (
	podCreations   requests = "pod creations"
	scaleUps       requests = "scale-ups"
	networkUpdates requests = "updates of the user's Service and route"
)

// refusal is such a rule, for a while.
type refusal struct {
	of    requests
	until time.Time
}

var errRefused = apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("exceeded quota"))

func (w *world) refuse(kind requests, span time.Duration) {
	if w.refusal.until.After(w.clock.Now()) {
		return
	}
	w.note("fault: %s are refused for %s", kind, span)
	w.refusal = refusal{kind, w.clock.Now().Add(span)}
	w.delayRollouts(span)
}

func (w *world) refuses(kind requests) bool {
	return w.refusal.of == kind && w.refusal.until.After(w.clock.Now())
}

func (w *world) stopDeployer(pod *corev1.Pod) {
	w.processes = slices.DeleteFunc(w.processes, func(p *process) bool { return p.pod == pod.UID })
}
