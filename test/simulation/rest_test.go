package simulation

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/ownership"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/steps"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// checkStatusIsTrue compares the status with the pods, once nothing is left to happen.
func (w *world) checkStatusIsTrue() {
	var pods, ready int32
	for _, pod := range w.pods {
		if !isHelper(pod) {
			pods++
		}
		if !isHelper(pod) && revision.PodReady(pod) {
			ready++
		}
	}
	spec, status := &w.config.Spec, &w.config.Status
	expect := func(kind appsv1.DeploymentConditionType, want bool) {
		if got := status.Condition(kind); (got.Status == corev1.ConditionTrue) != want {
			w.violate("%s should be %t with %d of %d pods ready: %+v", kind, want, ready, pods, got)
		}
	}
	if status.ObservedGeneration != w.config.Generation || status.Replicas != pods || status.ReadyReplicas != ready || status.AvailableReplicas != ready {
		w.violate("the status is out of date, with %d of %d pods ready: %+v", ready, pods, status)
	}
	_, fewest := boundsOf(&spec.Strategy, int(spec.Replicas))
	if spec.Strategy.Type != appsv1.DeploymentStrategyTypeRolling {
		fewest = int(spec.Replicas)
	}
	expect(appsv1.DeploymentAvailable, int(ready) >= max(fewest, 1))
	expect(appsv1.DeploymentReplicaFailure, false)
	latest := w.revisions().Get(status.LatestVersion)
	if latest == nil {
		return
	}
	if status.UpdatedReplicas != latest.Status.Replicas {
		w.violate("the status has %d updated pods, and %s has %d", status.UpdatedReplicas, latest.Name, latest.Status.Replicas)
	}
	pausedChange := !revision.SameTemplate(w.attempts[latest.UID].config, w.config)
	held := latest.Phase().Active() && steps.Of(latest).HeldBy() != ""
	expect(appsv1.DeploymentStalled, held || latest.Phase() == revision.Failed && !pausedChange)
	expect(appsv1.DeploymentReconciling, pausedChange && !held || latest.Phase().Active() && !held || latest.Phase() == revision.Complete && (ready != spec.SteadyReplicas() || pods != ready))
}

// checkWaitsWhole looks at a rollout that rests at its gate.
func (w *world) checkWaitsWhole() {
	newest, replicas := w.revisions().Newest(), int(w.config.Spec.Replicas)
	if newest == nil || !newest.Phase().Active() || newest.Phase() == revision.New || w.attempts[newest.UID].disconnected {
		return
	}
	if state, _ := newest.State(); state.Gate == nil || state.Held != "" {
		return
	}
	gate, _ := w.gateOf(newest)
	if available := int(newest.Status.AvailableReplicas); available < gate.Pods(replicas) {
		w.violate("%s rests at its gate with %d available pods, want %d", newest.Name, available, gate.Pods(replicas))
	}
	if size := w.processes[0].measure(nil).asked; size != replicas && !w.config.Spec.Test {
		w.violate("%d pods are asked for at the gate, want %d", size, replicas)
	}
}

func (w *world) checkConverged() {
	revisions := w.revisions()
	latest, serving := revisions.Get(w.config.Status.LatestVersion), revisions.Serving()
	if latest == nil || !latest.Phase().Finished() {
		w.violate("the latest revision has no outcome")
		return
	}
	if !revision.SameTemplate(w.attempts[latest.UID].config, w.config) {
		w.violate("the config's template was never rolled out")
	}
	// Moving to a revision whose pods do not work rightly stops short of giving up other pods.
	if serving == nil || healthy(serving.ReplicationController) {
		for _, r := range revisions {
			if want := map[bool]int32{true: w.config.Spec.SteadyReplicas()}[r == serving]; int32(r.Size()) != want || r.Status.Replicas != want || r.Status.AvailableReplicas != want {
				w.violate("%s has %d of %d pods available, want %d", r.Name, r.Status.AvailableReplicas, r.Size(), want)
			}
		}
	}
	if most := int(*w.config.Spec.RevisionHistoryLimit) + 2; len(revisions) > most && (serving == nil || healthy(serving.ReplicationController)) {
		w.violate("%d revisions are kept, and the limit allows %d", len(revisions), most)
	}
	if slices.ContainsFunc(w.pods, func(pod *corev1.Pod) bool { return isHelper(pod) && !revision.PodEnded(pod) }) {
		w.violate("a deployer or hook pod still runs")
	}
	for _, rc := range w.controllers {
		if !metav1.IsControlledBy(rc, w.config) || !ownership.Protected(rc) {
			w.violate("%s is left with the owners %v", rc.Name, rc.OwnerReferences)
		}
	}
	w.checkHandedBack()
	w.checkNoCopyIsLeft()

	// A restart much later must find nothing to do either.
	writes := w.writes
	w.clock.SetTime(w.clock.Now().Add(24 * time.Hour))
	w.processes[0] = w.startServer()
	for steps := 0; steps < maxSteps && w.step(); steps++ {
		if w.writes != writes {
			w.violate("it writes again after it has come to rest")
		}
	}
}
