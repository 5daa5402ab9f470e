package rollout

import (
	"cmp"

	"k8s.io/utils/ptr"

	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// promoteStage follows steps that set traffic. It gives the target all pods and all requests, and lets the old pods drain.
type promoteStage struct{ stageInfo }

func newPromoteStage() stage {
	return promoteStage{stageInfo{name: "promote", part: shifting, usesTraffic: true}}
}

func (promoteStage) advance(o *observed, d *draft) outcome {
	if !d.state.Traffic.Steers() { // The steps were skipped before one had set traffic.
		enterNextStage(o, d)
		return proceed
	}
	if decided := moveUntil(o, d, growBesideServing, o.replicas); decided != proceed {
		return decided
	}
	if decided := askForTraffic(o, d, 100); decided != proceed {
		return decided
	}
	if left := drainEnd(o.plan, d.state.Traffic).Sub(o.Now); left > 0 {
		d.requeueAfter(left)
		return wait
	}
	// Store this before removing an old pod, so that a cancellation does not send all requests to too few pods.
	d.state.Traffic.Promoted = true
	enterNextStage(o, d)
	return wait
}

func (promoteStage) waitsFor(_ Input, _ *revision.Revision, state revision.State) string {
	if state.Traffic != nil && ptr.Deref(state.Traffic.Steered, 0) == 100 {
		return cmp.Or(state.Traffic.WaitsFor, "it has all the traffic, and the old pods drain")
	}
	return trafficWaitsFor(state.Traffic)
}
