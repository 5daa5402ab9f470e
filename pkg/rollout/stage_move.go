package rollout

import (
	"fmt"

	"k8s.io/utils/ptr"

	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// moveStage resizes the revisions by the strategy's rules until the target has its goal of available pods.
type moveStage struct {
	stageInfo
	// limit, if set, keeps the goal below the replicas.
	limit *int
	// gated says that the config's pause-at list applies.
	gated bool
}

const stageShift = "shift"

func shiftStage(gated bool) stage {
	return moveStage{stageInfo: stageInfo{name: stageShift, part: shifting}, gated: gated}
}

func (s moveStage) advance(o *observed, d *draft) outcome {
	whole, gate := min(o.replicas, ptr.Deref(s.limit, o.replicas)), noGate
	if s.gated {
		gate = nextGate(o, d.state)
	}
	goal := min(whole, gate.pods, untilPods(o, s.part))
	switch decided := moveTowards(o, d, goal); {
	case decided != proceed:
		return decided
	case gate.pods == goal:
		reachGate(d, gate)
		return wait
	case goal < whole:
		return reachedUntil
	}
	enterNextStage(o, d)
	return proceed
}

// moveTowards makes the strategy's next resize, and proceeds once the target has goal available pods.
func moveTowards(o *observed, d *draft, goal int) outcome {
	before, resize := d.fleet, o.strategy.move(d.fleet, moveRequest{
		replicas: o.replicas, goal: goal, sinceScaleUp: o.Now.Sub(d.state.GrewAt), sinceUpdate: o.Now.Sub(o.UpdatedAt),
	})
	d.state.Refusal = "" // If the API server refuses the resize again, this is not stored either.
	d.requeueAfter(resize.delay)
	d.resize(o, resize.next)
	if resize.next.to.specReplicas > before.to.specReplicas {
		d.state.GrewAt = o.Now
	}
	resized := resize.next.to.specReplicas != before.to.specReplicas || resize.next.old().specReplicas != before.old().specReplicas
	if !resized && resize.arrived {
		return proceed
	}
	if recordMarks(o, d); !resized && !resize.paced {
		return waitUntilTimeout(o, d)
	}
	return wait
}

func (s moveStage) waitsFor(in Input, target *revision.Revision, _ revision.State) string {
	for _, pod := range in.Pods {
		if s.part == betweenVersions && !target.Runs(pod) && !revision.PodEnded(pod) {
			return fmt.Sprintf("old pod %s has yet to stop", pod.Name)
		}
	}
	return ""
}
