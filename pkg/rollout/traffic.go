package rollout

import (
	"slices"
	"time"

	"k8s.io/utils/ptr"

	"github.com/dc-apiserver/dc-apiserver/pkg/release"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/steps"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/traffic"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// The order on the way out is ready pods, traffic, drain, and only then fewer pods. Here the planner asks for the
// traffic; package traffic decides what that means at each moment, and a controller records what is in effect.

// besideServing gives the target this many pods, beside a serving revision that can take all requests back.
func besideServing(f *facts, current fleet, canary int) fleet {
	next, asked := fillWithServing(f, sizeCanary(f, current, canary), f.replicas), f.stored.Traffic
	if !asked.Steers() || !asked.StandIn && !drainEnd(f.plan, asked).After(f.Now) {
		return next
	}
	// Requests may still go to a superseded revision, so it keeps a pod, and the serving one waits for that room.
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

// growBesideServing proceeds once the target has goal available pods. None starts before the Service leaves them out.
func growBesideServing(f *facts, d *draft, goal int) outcome {
	if d.state.Traffic == nil {
		d.state.Traffic = &revision.Traffic{}
	}
	asked, canary := d.state.Traffic, max(goal, min(d.fleet.to.specReplicas, f.replicas))
	if asked.Steered == nil {
		canary = min(d.fleet.to.specReplicas, f.replicas)
	}
	d.requeueAfter(drainEnd(f.plan, asked).Sub(f.Now))
	resized := d.resizeTo(f, besideServing(f, d.fleet, canary))
	switch recordMarks(f, d); {
	case resized:
		if asked.Asked == nil {
			d.recordProgress() // The serving revision grows back.
		}
		return wait
	case asked.Asked == nil && !awaitsServing(f, d):
		asked.Asked = new(0)
		d.recordProgress()
		return wait
	case asked.Steered == nil || d.fleet.to.available < goal:
		return waitUntilTimeout(f, d)
	}
	return proceed
}

// awaitsServing reports whether the serving revision grows back to replace pods that take requests now.
// It gets half of the timeout, since the new revision may be what mends it.
func awaitsServing(f *facts, d *draft) bool {
	at := slices.IndexFunc(d.fleet.from, func(c replicaCounts) bool { return c.serving })
	if at < 0 || f.Config.Spec.Test {
		return false
	}
	available, left := d.fleet.from[at].available, f.timeLeft(d.state.ProgressAt, f.timeout()/2)
	if available >= f.replicas || available == d.fleet.old().available+d.fleet.to.available || Failure(f.Input, f.others[at]) != "" || left <= 0 {
		return false
	}
	d.requeueAfter(left)
	return true
}

// askForTraffic proceeds once the target gets this percentage of the requests, or more because no old pod is ready.
func askForTraffic(f *facts, d *draft, percent int) outcome {
	switch asked := d.state.Traffic; {
	case ptr.Deref(asked.Asked, -1) != percent:
		asked.Asked = &percent
		d.recordProgress()
		d.log("--> Sending %d%% of the traffic to %s", percent, d.target.Name)
		return wait
	case ptr.Deref(asked.Steered, -1) < percent:
		return waitUntilTimeout(f, d)
	}
	return proceed
}

// dependsOnServer says that the stage needs answers of the traffic controller. A deployer pod cannot tell a problem
// from an outage of the server, so it leaves the timeout to enforceTrafficTimeout.
func dependsOnServer(f *facts, state revision.State) bool {
	switch currentStage(f.stages, state).(type) {
	case stepStage, promoteStage, handBackStage:
		return state.Traffic != nil
	}
	return false
}

// enforceTrafficTimeout is for a deployer that has something to wait for. One that has not is enforceDeployerTimeout's.
func enforceTrafficTimeout(f *facts, d *draft) outcome {
	old := d.fleet.old()
	waits := trafficObstacle(d.state.Traffic) != "" || d.state.Refusal != "" || d.fleet.to.unavailable()+old.unavailable() > 0
	if !waits || !d.state.Driven || !dependsOnServer(f, d.state) || d.state.Step.Reached() || clocksStopped(f, d.state) {
		return proceed
	}
	// The deployer stores its progress up to a twentieth of the timeout late.
	if left := f.timeLeft(latest(d.state.ProgressAt, workOfDeployer(f, d.state).since), f.timeout()+f.timeout()/20); left > 0 {
		d.requeueAfter(left)
		return proceed
	}
	return enforceTimeout(f, d)
}

func drainEnd(plan *release.Plan, asked *revision.Traffic) time.Time {
	if !asked.Steers() {
		return time.Time{}
	}
	return asked.SteeredAt.Add(plan.Drain)
}

func trafficObstacle(asked *revision.Traffic) string {
	return ptr.Deref(asked, revision.Traffic{}).Problem
}

// returnTraffic comes between the end of a rollout that steers traffic and whatever follows, be that going back or a
// newer rollout. The requests are switched to the serving revision, and the failed one's pods go after the drain.
func returnTraffic(f *facts, d *draft, steerer *revision.Revision) outcome {
	if !traffic.AimOf(steerer, f.Revisions, f.Pods).Withdraws || deployerRuns(f.Input, steerer) {
		return wait
	}
	d.fleet = d.fleet.clone()
	d.fleet.to.specReplicas = f.replicas
	asked := steerer.Traffic()
	if left := drainEnd(steps.PlanOf(steerer), asked).Sub(f.Now); left > 0 {
		d.requeueAfter(left)
	} else if asked.Withdrawn {
		d.fleet.from[slices.Index(f.others, steerer)].specReplicas = 0
	}
	announceSizes(f, d)
	return wait
}

// trafficReturn says that an earlier rollout has yet to hand back its traffic, or "".
func trafficReturn(in Input) string {
	steerer := traffic.Steerer(in.Revisions)
	if steerer == nil {
		return ""
	}
	return explained("the traffic has yet to leave "+steerer.Name, trafficObstacle(steerer.Traffic()))
}
