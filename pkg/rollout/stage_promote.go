package rollout

import (
	"cmp"

	"k8s.io/utils/ptr"

	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// promoteStage follows steps that set traffic. It gives the target all pods and all requests, and lets the old pods drain.
type promoteStage struct{ position }

func newPromoteStage() stage { return promoteStage{position{name: "promote", part: shifting}} }

func (promoteStage) advance(f *facts, d *draft) outcome {
	if !d.state.Traffic.Steers() { // The steps were skipped before one had set traffic.
		enterNextStage(f, d)
		return proceed
	}
	if decided := moveUntil(f, d, growBesideServing, f.replicas); decided != proceed {
		return decided
	}
	if decided := askForTraffic(f, d, 100); decided != proceed {
		return decided
	}
	if left := drainEnd(f.plan, d.state.Traffic).Sub(f.Now); left > 0 {
		d.requeueAfter(left)
		return wait
	}
	// This is stored before an old pod goes, so that no cancel switches back to them.
	d.state.Traffic.Promoted = true
	enterNextStage(f, d)
	return wait
}

func (promoteStage) obstacle(_ Input, _ *revision.Revision, state revision.State) string {
	if state.Traffic != nil && ptr.Deref(state.Traffic.Steered, 0) == 100 {
		return cmp.Or(state.Traffic.Problem, "it has all the traffic, and the old pods drain")
	}
	return trafficObstacle(state.Traffic)
}
