package rollout

import "strconv"

// drive takes the rollout through as many stages as the cluster's present state allows.
func (r *run) drive() {
	r.trackPause()
	// A hook's outcome is stored before anything that depends on it happens.
	if r.observeHook() || r.expire() || r.followScale() || r.holdAtGate() || r.in.Config.Spec.Paused {
		return
	}
	for {
		stage := r.stage()
		switch {
		case r.driver != nil && r.driver.Until.liesBefore(stage.part):
			r.stopped = true
			return
		case stage.name == stageDone:
			if r.driver == nil {
				r.complete()
			}
			return
		case stage.hook != nil:
			r.startHook(stage)
			return
		case !r.movePods(stage):
			return
		}
		r.nextStage()
		if r.state.Stage == stageDone {
			r.log("--> Success")
		}
	}
}

// movePods takes one step of a stage that moves pods, and reports whether the stage is over.
func (r *run) movePods(stage stage) bool {
	whole := r.replicas
	switch stage.name {
	case stageDrain:
		whole = 0
	case stageProve:
		whole = min(1, r.replicas)
	}
	goal, gate, until := whole, r.nextGate(stage), r.untilPods(stage)
	goal = min(goal, gate.pods, until)

	before := r.fleet
	if r.rolling() {
		r.moveTo(r.paced(r.gathered(rollingMove(r.fleet, rollingBounds(r.strategy.RollingParams, r.replicas), goal))))
	} else {
		r.moveTo(recreateMove(r.fleet, r.replicas, goal))
	}
	moved := r.fleet.to.asked != before.to.asked || r.fleet.old().asked != before.old().asked

	if moved || !r.fleet.arrived(goal, r.replicas) || !r.rolling() && !r.fleet.drained() {
		r.watchProgress(moved)
		return false
	}
	switch {
	case gate.pods == goal:
		r.reachGate(gate)
		return false
	case goal < whole:
		r.stopped = true
		return false
	}
	return true
}

func pods(count int) string {
	if count == 1 {
		return "1 pod"
	}
	return strconv.Itoa(count) + " pods"
}
