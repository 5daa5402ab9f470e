package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// canaryPods is the size of the target at a gate, for the current spec.replicas.
func canaryPods(o *observed, stop *revision.GateStop) int {
	count := o.replicas
	gates, _ := extension.ParseGates(strings.Join(stop.Gates, ",")) // These entries were valid when the gate was reached.
	for _, entry := range gates {
		count = min(count, entry.Pods(o.replicas))
	}
	return count
}

// keepCanary keeps the target at its gate's size, and fills the remaining replicas with old pods. Old pods also replace
// unavailable new ones, even beyond maxSurge, because a gate may wait for hours.
//
// With 4 replicas and a gate at 25%, as old/new pods:
//
//	3/1  the canary crashes  → 4/1
//	4/1  it recovers         → 3/1
//	3/1  scaled to 8         → 7/2, and 6/2 once the second canary is available
func keepCanary(o *observed, d *draft) {
	next := sizeCanary(o, d.fleet, canaryPods(o, d.state.Gate))
	next = fillWithOld(o, next, o.replicas-next.to.available)
	if d.state.Refusal = ""; !next.sameSizes(d.fleet) {
		d.resize(o, next)
	}
}

// sizeCanary scales the target to this many pods. A retry may find more; those stay until old pods are available instead.
func sizeCanary(o *observed, current fleet, canary int) fleet {
	next := current.clone()
	size := max(canary, min(next.to.specReplicas, o.replicas-next.old().available))
	next.to.shrink(next.to.specReplicas - size)
	next.to.specReplicas = size
	return next
}

// fillWithOld brings the old revisions to this many pods in all.
func fillWithOld(o *observed, next fleet, old int) fleet {
	next.shrinkOld(next.old().specReplicas - old)
	next, _ = scaleUpOld(next, next.to.specReplicas+old, !o.Config.Spec.Test)
	return next
}

// fillWithServing is fillWithOld, but also replaces the pods of a superseded rollout, because no check watches them.
func fillWithServing(o *observed, next fleet, old int) fleet {
	at := slices.IndexFunc(next.from, func(c replicaCounts) bool { return c.serving })
	if at < 0 || o.Config.Spec.Test {
		return fillWithOld(o, next, old)
	}
	among := fleet{to: next.from[at], from: slices.Delete(slices.Clone(next.from), at, at+1)}
	among = rollingMove(among, bounds{replicas: old, surge: max(rollingBounds(o.settings.RollingParams, o.replicas).surge, 1)}, old)
	next.from = slices.Insert(among.from, at, among.to)
	return next
}

// enforceCanaryTimeout applies timeoutSeconds to a canary that lacks available pods, although the config is paused.
// Outages add up, so that a pod that is briefly ready between crashes fails too. The sum is reset after timeoutSeconds without one.
func enforceCanaryTimeout(o *observed, d *draft) outcome {
	stop, wanted := d.state.Gate, canaryPods(o, d.state.Gate)
	switch whole := d.fleet.to.available >= wanted; {
	case whole && stop.UnavailableSince.IsZero():
		return proceed
	case whole:
		stop.UnavailableFor += max(o.Now.Sub(latest(stop.UnavailableSince, o.Since)), 0)
		stop.UnavailableSince, d.state.ProgressAt, d.state.Held = time.Time{}, o.Now, ""
		return proceed
	case stop.UnavailableSince.IsZero():
		if stop.UnavailableSince = o.Now; o.Now.Sub(d.state.ProgressAt) >= o.timeout() {
			stop.UnavailableFor = 0
		}
	}
	if left := o.timeLeft(stop.UnavailableSince, o.timeout()-stop.UnavailableFor); left > 0 {
		d.requeueAfter(left)
		return proceed
	}
	cause := cmp.Or(d.state.Refusal, o.Diagnosis().WhyUnavailable(o.target), fmt.Sprintf("%d of %s available", d.fleet.to.available, pods(wanted)))
	return failOrHold(d, "its pods at the gate were unavailable for %s: %s", o.timeout(), cause)
}
