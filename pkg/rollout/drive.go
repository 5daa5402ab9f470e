package rollout

import (
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// begin starts a New revision afresh, whatever an earlier try left on it.
func (r *run) begin() {
	// An older revision is still active only while the success of its deployer pod is being recorded.
	preceded := slices.ContainsFunc(r.others, func(older *revision.Revision) bool { return older.Phase().Active() })
	if preceded || r.followScale() || r.in.Config.Spec.Paused || r.target.Ignored() || len(leftovers(r.in)) > 0 {
		return
	}
	first := r.in.Revisions.Serving() == nil
	r.stages = stagesOf(r.strategy, first)
	r.state = revision.State{
		Stage: r.stages[0].name, First: first, StartedAt: r.in.Now, ProgressAt: r.in.Now, Best: r.marks(),
	}
	if _, triedBefore := r.stored.Annotations[revision.StateAnnotation]; triedBefore {
		r.event(corev1.EventTypeNormal, "RolloutRetried", "Started the rollout of %s again", r.target.Name)
	} else {
		r.target.StopTrackingFields()
	}
	r.target.Uncancel()
	r.target.ForgetDeployer()
	r.log("--> Rolling out %s with %s", r.target.Name, pods(r.replicas))
	if r.inPod() {
		r.target.SetPhase(revision.Pending)
		return
	}
	r.target.SetPhase(revision.Running)
	r.tryFirstStep()
}

// tryFirstStep saves a write by taking the first step along with the start, if that step touches no other
// revision: only a write of this one can show that it was not cancelled meanwhile.
func (r *run) tryFirstStep() {
	ahead := *r
	ahead.target, ahead.state.Log = r.target.Copy(), slices.Clone(r.state.Log)
	if ahead.drive(); len(resize(ahead.others, ahead.fleet.from)) == 0 && ahead.target.Phase().Active() {
		*r = ahead
	}
}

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
		// All that is left is for the replication manager to confirm, which takes a moment.
		if r.rolling() && r.fleet.old().asked == 0 && before.to.available == r.replicas && r.mayPutOffSaving() {
			return false
		}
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

// gatherTime is the longest that a small step waits for a larger one.
const gatherTime = 300 * time.Millisecond

// gathered puts off a step of less than a tenth of the replicas while more new pods are starting.
// A large rollout would otherwise make two writes for every pod.
func (r *run) gathered(next fleet) fleet {
	removed := r.fleet.old().asked - next.old().asked
	wait := r.state.GrewAt.Add(gatherTime).Sub(r.in.Now)
	if removed == 0 || removed >= r.replicas/10 || next.old().asked == 0 || r.fleet.to.unavailable() == 0 || wait <= 0 {
		return next
	}
	r.result.wakeIn(wait)
	return r.fleet
}

// paced holds back a scale-up that would come sooner than updatePeriodSeconds after the last.
func (r *run) paced(next fleet) fleet {
	if next.to.asked <= r.fleet.to.asked {
		return next
	}
	if wait := r.state.GrewAt.Add(seconds(*r.strategy.RollingParams.UpdatePeriodSeconds)).Sub(r.in.Now); wait > 0 {
		next.to = r.fleet.to
		r.pacing = true
		r.result.wakeIn(wait)
		return next
	}
	r.state.GrewAt = r.in.Now
	return next
}

func (r *run) complete() {
	r.state.EndedAt, r.state.Failure = r.in.Now, ""
	r.target.MarkComplete(r.replicas)
	r.event(corev1.EventTypeNormal, "RolloutCompleted", "Rolled out %s", r.target.Name)
}

// fail records why the rollout cannot succeed. A deployer then exits, and the phase follows its pod.
func (r *run) fail(cause string) {
	if r.state.Failure == "" {
		r.state.Failure = revision.OneLine(cause)
		r.log("--> Failed: %s", cause)
	}
	if r.driver == nil {
		r.state.EndedAt = r.in.Now
		r.target.SetPhase(revision.Failed)
		r.target.SetReason(r.state.Failure)
		r.event(corev1.EventTypeWarning, "RolloutFailed", "The rollout of %s failed: %s", r.target.Name, r.state.Failure)
	}
}

func pods(count int) string {
	if count == 1 {
		return "1 pod"
	}
	return strconv.Itoa(count) + " pods"
}
