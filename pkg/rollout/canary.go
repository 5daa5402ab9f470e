package rollout

import (
	"cmp"
	"fmt"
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
	next := d.fleet.clone()
	// Pods beyond the gate, as a retry finds them, stay until old ones are available in their place.
	size := max(canaryPods(f, d.state.Gate), min(next.to.specReplicas, f.replicas-next.old().available))
	next.to.shrink(next.to.specReplicas - size)
	next.to.specReplicas = size

	rest := f.replicas - next.to.available
	next.shrinkOld(next.old().specReplicas - rest)
	next, _ = scaleUpOld(next, size+rest, !f.Config.Spec.Test)
	if d.state.Refusal = ""; next.to.specReplicas != d.fleet.to.specReplicas || next.old().specReplicas != d.fleet.old().specReplicas {
		d.resize(f, next)
	}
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
		stop.UnavailableSince, d.state.ProgressAt = time.Time{}, f.Now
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
	return failed("its pods at the gate were unavailable for %s: %s", f.timeout(), cause)
}
