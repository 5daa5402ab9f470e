package rollout

import (
	"slices"
	"time"

	"k8s.io/utils/ptr"

	"github.com/dc-apiserver/dc-apiserver/pkg/release"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/steps"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/traffic"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout/diagnose"
)

// Requests move in this order: new pods become ready, the traffic moves, the old pods drain, and only then they are removed.
// The planner only asks for a percentage. The traffic controller steers, and records the percentage that is in effect.

// awaitRouteCheck holds a rollout before its first stage, so that no hook runs for a release whose route cannot be steered.
func awaitRouteCheck(o *observed, d *draft) outcome {
	switch asked := d.state.Traffic; {
	case asked == nil || asked.RouteCheck == "":
	case asked.RouteCheck == revision.RouteCheckPassed:
		asked.RouteCheck = ""
		d.recordProgress()
	case o.paused():
		return wait
	default:
		return waitUntilTimeout(o, d)
	}
	return proceed
}

// besideServing gives the target this many pods, and keeps the serving revision at full size so that it can take all requests back.
func besideServing(o *observed, current fleet, canary int) fleet {
	next, asked := fillWithServing(o, sizeCanary(o, current, canary), o.replicas), o.stored.Traffic
	if !asked.Steers() || asked.Steered != nil && !asked.StandIn && !drainEnd(o.plan, asked).After(o.Now) {
		return next
	}
	// Requests may still go to a superseded revision, so it keeps one pod. The serving revision grows by that much less.
	kept := 0
	for i, old := range current.from {
		if !old.serving && old.available > 0 && next.from[i].specReplicas == 0 {
			next.from[i].specReplicas, kept = 1, kept+1
		}
	}
	for i, old := range current.from {
		if old.serving {
			next.from[i].specReplicas -= min(kept, max(next.from[i].specReplicas-old.specReplicas, 0))
		}
	}
	return next
}

// growBesideServing proceeds once the target has goal available pods. It starts them only once they are sure to get no requests.
func growBesideServing(o *observed, d *draft, goal int) outcome {
	if d.state.Traffic == nil {
		d.state.Traffic = &revision.Traffic{}
	}
	asked, canary := d.state.Traffic, max(goal, min(d.fleet.to.specReplicas, o.replicas))
	if asked.Steered == nil {
		canary = min(d.fleet.to.specReplicas, o.replicas)
	}
	d.requeueAfter(drainEnd(o.plan, asked).Sub(o.Now))
	resized := d.resizeTo(o, besideServing(o, d.fleet, canary))
	switch recordMarks(o, d); {
	case resized:
		if asked.Asked == nil {
			d.recordProgress() // The serving revision grows back.
		}
		return wait
	case asked.Asked == nil && !awaitsServing(o, d):
		asked.Asked, asked.UsesGate = new(0), true
		d.recordProgress()
		return wait
	case asked.Steered == nil || d.fleet.to.available < goal:
		return waitUntilTimeout(o, d)
	}
	return proceed
}

// awaitsServing reports whether the serving revision is still scaling up to replace pods that take requests now.
// The wait ends after half of timeoutSeconds, because the serving revision may be broken and the new one its fix.
func awaitsServing(o *observed, d *draft) bool {
	at := slices.IndexFunc(d.fleet.from, func(c replicaCounts) bool { return c.serving })
	if at < 0 || o.Config.Spec.Test {
		return false
	}
	available, left := d.fleet.from[at].available, o.timeLeft(d.state.ProgressAt, o.timeout()/2)
	if available >= o.replicas || available == d.fleet.old().available+d.fleet.to.available || o.Diagnosis().WhyFailing(o.others[at]) != "" || left <= 0 {
		return false
	}
	d.requeueAfter(left)
	return true
}

// askForTraffic proceeds once the target gets this percentage of the requests, or more because no old pod is ready.
func askForTraffic(o *observed, d *draft, percent int) outcome {
	switch asked := d.state.Traffic; {
	case ptr.Deref(asked.Asked, -1) != percent:
		asked.Asked = &percent
		d.recordProgress()
		d.log("--> Sending %d%% of the traffic to %s", percent, d.target.Name)
		return wait
	case ptr.Deref(asked.Steered, -1) < percent:
		return waitUntilTimeout(o, d)
	}
	return proceed
}

// dependsOnServer says that the stage needs answers of the traffic controller. A deployer pod cannot tell a problem
// from an outage of the server, so it leaves the timeout to enforceTrafficTimeout.
func dependsOnServer(o *observed, state revision.State) bool {
	return currentStage(o.stages, state).info().usesTraffic && state.Traffic != nil
}

// enforceTrafficTimeout times out a deployer that waits for traffic or pods. enforceDeployerTimeout covers one that is idle.
func enforceTrafficTimeout(o *observed, d *draft) outcome {
	old := d.fleet.old()
	waits := trafficWaitsFor(d.state.Traffic) != "" || d.state.Refusal != "" || d.fleet.to.unavailable()+old.unavailable() > 0
	if !waits || !d.state.DeployerResizes || !dependsOnServer(o, d.state) || d.state.Step.Reached() || clocksStopped(o, d.state) {
		return proceed
	}
	// The deployer stores its progress up to a twentieth of the timeout late.
	if left := o.timeLeft(latest(d.state.ProgressAt, workOfDeployer(o, d.state).since), o.timeout()+o.timeout()/20); left > 0 {
		d.requeueAfter(left)
		return proceed
	}
	return enforceTimeout(o, d)
}

func drainEnd(plan *release.Plan, asked *revision.Traffic) time.Time {
	if !asked.Steers() {
		return time.Time{}
	}
	return asked.SteeredAt.Add(plan.Drain)
}

func trafficWaitsFor(asked *revision.Traffic) string {
	return ptr.Deref(asked, revision.Traffic{}).WaitsFor
}

// returnTraffic runs after a rollout that steers traffic has failed, before going back or a newer rollout.
// The requests move to the serving revision, and the failed revision's pods are removed after the drain.
func returnTraffic(o *observed, d *draft, steerer *revision.Revision) outcome {
	if !traffic.AimOf(steerer, o.Revisions, o.Pods).Withdraws || deployerRuns(o.Input, steerer) {
		return wait
	}
	d.fleet = d.fleet.clone()
	d.fleet.to.specReplicas = o.replicas
	asked := steerer.Traffic()
	if left := drainEnd(steps.PlanOf(steerer), asked).Sub(o.Now); left > 0 {
		d.requeueAfter(left)
	} else if asked.Withdrawn {
		d.fleet.from[slices.Index(o.others, steerer)].specReplicas = 0
	}
	announceSizes(o, d)
	return wait
}

// trafficReturn says that an earlier rollout has yet to hand back its traffic, or "".
func trafficReturn(in Input) string {
	steerer := traffic.Steerer(in.Revisions)
	if steerer == nil {
		return ""
	}
	return diagnose.Explained("the traffic has yet to leave "+steerer.Name, trafficWaitsFor(steerer.Traffic()))
}
