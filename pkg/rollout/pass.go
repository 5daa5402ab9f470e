package rollout

// runPass makes every plan: it applies a rule to what is observed, collects the decisions in a draft, and returns them as actions.
func runPass(o *observed, decide rule) (Result, outcome) {
	d := newDraft(o)
	decided := decide(o, d)
	recordOutcome(o, d, decided)
	return commit(o, d), decided
}

// rollOut takes the rollout through as many stages as the cluster's present state allows.
func rollOut(o *observed, d *draft) outcome {
	return applyRules(o, d, takeApprovals, trackPause, trackWaiting, observeStage, enforceActiveDeadline, judgeStage, handleRefusal, followScale, awaitReplicas, awaitRouteCheck, advanceStages)
}

func observeStage(o *observed, d *draft) outcome {
	return currentStage(o.stages, d.state).observe(o, d)
}

func judgeStage(o *observed, d *draft) outcome {
	if o.deployer != nil {
		return proceed
	}
	return currentStage(o.stages, d.state).judge(o, d)
}

func advanceStages(o *observed, d *draft) outcome {
	for {
		current := currentStage(o.stages, d.state)
		switch at := current.info(); {
		case at.runsWhilePaused:
		case o.paused():
			return wait
		case o.deployer != nil && o.deployer.Until.stopsBefore(at.part):
			return reachedUntil
		}
		if decided := current.advance(o, d); decided != proceed {
			return decided
		}
	}
}
