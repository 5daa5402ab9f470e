package rollout

// runPass is the shape of every plan: from the facts, decide into a draft, and return the draft as steps.
func runPass(f *facts, decide rule) (Result, outcome) {
	d := newDraft(f)
	decided := decide(f, d)
	recordOutcome(f, d, decided)
	return commit(f, d), decided
}

// rollOut takes the rollout through as many stages as the cluster's present state allows.
func rollOut(f *facts, d *draft) outcome {
	return applyRules(f, d, trackPause, trackWaiting, observeStage, enforceActiveDeadline, judgeStep, handleRefusal, followScale, awaitReplicas, advanceStages)
}

func observeStage(f *facts, d *draft) outcome {
	return currentStage(f.stages, d.state).observe(f, d)
}

func advanceStages(f *facts, d *draft) outcome {
	for {
		current := currentStage(f.stages, d.state)
		switch at := current.at(); {
		case at.runsWhilePaused:
		case f.paused():
			return wait
		case f.driver != nil && f.driver.Until.stopsBefore(at.part):
			return reachedUntil
		}
		if decided := current.advance(f, d); decided != proceed {
			return decided
		}
	}
}
