package rollout

import (
	"fmt"

	"k8s.io/utils/ptr"

	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// moveStage resizes the revisions by the strategy's rules until the target has its goal of available pods.
type moveStage struct {
	position
	// limit, if set, keeps the goal below the replicas.
	limit *int
	// gated says that the config's pause-at list applies.
	gated bool
}

const stageShift = "shift"

func shiftStage(gated bool) stage {
	return moveStage{position: position{name: stageShift, part: shifting}, gated: gated}
}

func (s moveStage) advance(f *facts, d *draft) outcome {
	whole, gate := min(f.replicas, ptr.Deref(s.limit, f.replicas)), noGate
	if s.gated {
		gate = nextGate(f, d.state)
	}
	goal := min(whole, gate.pods, untilPods(f, s.part))
	switch decided := moveTowards(f, d, goal); {
	case decided != proceed:
		return decided
	case gate.pods == goal:
		reachGate(d, gate)
		return wait
	case goal < whole:
		return reachedUntil
	}
	enterNextStage(f, d)
	return proceed
}

// moveTowards takes the strategy's next step, and proceeds once the target has goal available pods.
func moveTowards(f *facts, d *draft, goal int) outcome {
	before, step := d.fleet, f.strategy.move(d.fleet, moveRequest{
		replicas: f.replicas, goal: goal, sinceScaleUp: f.Now.Sub(d.state.GrewAt), sinceUpdate: f.Now.Sub(f.UpdatedAt),
	})
	d.state.Refusal = "" // This is stored only along with the new sizes.
	d.requeueAfter(step.delay)
	d.resize(f, step.next)
	if step.next.to.specReplicas > before.to.specReplicas {
		d.state.GrewAt = f.Now
	}
	resized := step.next.to.specReplicas != before.to.specReplicas || step.next.old().specReplicas != before.old().specReplicas
	if !resized && step.arrived {
		return proceed
	}
	if recordMarks(f, d); !resized && !step.paced {
		return waitUntilTimeout(f, d)
	}
	return wait
}

func (s moveStage) obstacle(in Input, target *revision.Revision, _ revision.State) string {
	for _, pod := range in.Pods {
		if s.part == betweenVersions && !target.Runs(pod) && !revision.PodEnded(pod) {
			return fmt.Sprintf("old pod %s has yet to stop", pod.Name)
		}
	}
	return ""
}
