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

// canaryPods is the size of the target at a gate, by the present replicas.
func canaryPods(f *facts, stop *revision.GateStop) int {
	count := f.replicas
	gates, _ := extension.ParseGates(strings.Join(stop.Gates, ",")) // They come from a list that parsed.
	for _, entry := range gates {
		count = min(count, entry.Pods(f.replicas))
	}
	return count
}

// holdCanary keeps the target at its gate's size, and has old pods make up the replicas. They also stand in for
// new pods that are unavailable, whatever maxSurge says: a gate may wait for hours.
//
// With 4 replicas and a gate at 25%, as old/new pods:
//
//	3/1  the canary crashes  → 4/1
//	4/1  it recovers         → 3/1
//	3/1  scaled to 8         → 7/2, and 6/2 once the second canary is available
func holdCanary(f *facts, d *draft) {
	next := sizeCanary(f, d.fleet, canaryPods(f, d.state.Gate))
	next = fillWithOld(f, next, f.replicas-next.to.available)
	if d.state.Refusal = ""; !next.sameSizes(d.fleet) {
		d.resize(f, next)
	}
}

// sizeCanary gives the target this many pods. Any beyond, as a retry finds them, stay until old ones are available in their place.
func sizeCanary(f *facts, current fleet, canary int) fleet {
	next := current.clone()
	size := max(canary, min(next.to.specReplicas, f.replicas-next.old().available))
	next.to.shrink(next.to.specReplicas - size)
	next.to.specReplicas = size
	return next
}

// fillWithOld brings the old revisions to this many pods in all.
func fillWithOld(f *facts, next fleet, old int) fleet {
	next.shrinkOld(next.old().specReplicas - old)
	next, _ = scaleUpOld(next, next.to.specReplicas+old, !f.Config.Spec.Test)
	return next
}

// fillWithServing is fillWithOld, but also replaces what a superseded rollout has left, which nothing judges any more.
func fillWithServing(f *facts, next fleet, old int) fleet {
	at := slices.IndexFunc(next.from, func(c replicaCounts) bool { return c.serving })
	if at < 0 || f.Config.Spec.Test {
		return fillWithOld(f, next, old)
	}
	among := fleet{to: next.from[at], from: slices.Delete(slices.Clone(next.from), at, at+1)}
	among = rollingMove(among, bounds{replicas: old, surge: max(rollingBounds(f.settings.RollingParams, f.replicas).surge, 1)}, old)
	next.from = slices.Insert(among.from, at, among.to)
	return next
}

// enforceCanaryTimeout runs timeoutSeconds while the canary lacks pods, although the config is paused. The times add up,
// so that a pod that is ready for a moment between crashes fails too, until the canary has been whole for as long.
func enforceCanaryTimeout(f *facts, d *draft) outcome {
	stop, wanted := d.state.Gate, canaryPods(f, d.state.Gate)
	switch whole := d.fleet.to.available >= wanted; {
	case whole && stop.UnavailableSince.IsZero():
		return proceed
	case whole:
		stop.UnavailableFor += max(f.Now.Sub(latest(stop.UnavailableSince, f.Since)), 0)
		stop.UnavailableSince, d.state.ProgressAt, d.state.Held = time.Time{}, f.Now, ""
		return proceed
	case stop.UnavailableSince.IsZero():
		if stop.UnavailableSince = f.Now; f.Now.Sub(d.state.ProgressAt) >= f.timeout() {
			stop.UnavailableFor = 0
		}
	}
	if left := f.timeLeft(stop.UnavailableSince, f.timeout()-stop.UnavailableFor); left > 0 {
		d.requeueAfter(left)
		return proceed
	}
	cause := cmp.Or(d.state.Refusal, Trouble(f.Input, f.target), fmt.Sprintf("%d of %s available", d.fleet.to.available, pods(wanted)))
	return failOrHold(d, "its pods at the gate were unavailable for %s: %s", f.timeout(), cause)
}
