package rollout

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// seconds converts without overflow; the cap is 68 years.
func seconds(count int64) time.Duration {
	return time.Duration(min(max(count, 0), math.MaxInt32)) * time.Second
}

// timeout is how long the rollout may go without progress.
func (f *facts) timeout() time.Duration { return seconds(f.settings.TimeoutSeconds()) }

func (d *draft) recordProgress() {
	d.state.ProgressAt, d.state.Resumed, d.state.Held = d.now, false, ""
}

func marksOf(f *facts, current fleet) revision.Marks {
	return revision.Marks{NewAsked: current.to.specReplicas, NewAvailable: current.to.available, OldLeft: f.strategy.oldPodsLeft(current)}
}

// recordMarks counts it as progress only if the pods have come further than ever, so that a flapping pod is none.
func recordMarks(f *facts, d *draft) {
	now, best := marksOf(f, d.fleet), d.state.Best
	best.NewAsked = max(best.NewAsked, now.NewAsked)
	best.NewAvailable = max(best.NewAvailable, now.NewAvailable)
	best.OldLeft = min(best.OldLeft, now.OldLeft)
	if best != d.state.Best {
		d.state.Best = best
		d.recordProgress()
	}
}

// timeLeft is what remains of a span that began at start. An outage starts it anew: see Input.Since.
func (f *facts) timeLeft(start time.Time, span time.Duration) time.Duration {
	return latest(start, f.Since).Add(span).Sub(f.Now)
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

// enforceTimeout fails the rollout once timeoutSeconds have passed since its last progress.
func enforceTimeout(f *facts, d *draft) outcome {
	if left := f.timeLeft(d.state.ProgressAt, f.timeout()); left > 0 {
		d.requeueAfter(left)
		return proceed
	}
	if f.driver != nil && dependsOnServer(f, d.state) {
		return proceed
	}
	cause := cmp.Or(obstacle(f.Input, f.target, f.stages, d.state), fmt.Sprintf("%d of %s available", d.fleet.to.available, pods(f.replicas)))
	return failOrHold(d, "no progress for %s: %s", f.timeout(), cause)
}

// failOrHold is the outcome of a timeout. A rollout that is held goes on as before, and its next progress ends the hold.
func failOrHold(d *draft, format string, args ...any) outcome {
	switch {
	case !d.state.Course.Holds:
		return failed(format, args...)
	case d.state.Held != "":
		return proceed
	}
	d.state.Held = revision.OneLine(fmt.Sprintf(format, args...))
	announceHold(d, d.state.Held)
	return wait
}

func announceHold(d *draft, cause string) {
	d.log("--> Held: %s", cause)
	d.event(corev1.EventTypeWarning, "RolloutHeld", "The rollout of %s is held: %s", d.target.Name, cause)
}

func waitUntilTimeout(f *facts, d *draft) outcome { return cmp.Or(enforceTimeout(f, d), wait) }

// clocksStopped says that neither timeoutSeconds nor activeDeadlineSeconds runs.
func clocksStopped(f *facts, state revision.State) bool {
	return f.paused() || awaitsReplicas(f.Input, state)
}

// trackPause records when the clocks stop and start.
func trackPause(f *facts, d *draft) outcome {
	switch stopped, since := clocksStopped(f, d.state), d.state.PausedAt; {
	case stopped && since.IsZero():
		if d.state.PausedAt = f.Now; f.paused() {
			d.log("--> Paused")
		} else {
			d.log("--> Waiting for replicas")
		}
	case !stopped && !since.IsZero():
		length := max(f.Now.Sub(since), 0)
		d.state.PausedAt, d.state.PausedFor, d.state.Resumed = time.Time{}, d.state.PausedFor+length, !d.state.ScaledToZero
		// A hook may have ended during the pause, and its progress must not move into the future.
		d.state.ProgressAt = d.state.ProgressAt.Add(min(length, f.Now.Sub(d.state.ProgressAt)))
		d.log("--> Resumed")
	}
	return proceed
}

// waitsByPlan says that the rollout stands at a step or is held, for which activeDeadlineSeconds does not run.
func waitsByPlan(state revision.State) bool { return state.Step.Reached() || state.HeldBy() != "" }

// trackWaiting records when such a wait begins and ends. A pause within it is counted by trackPause.
func trackWaiting(f *facts, d *draft) outcome {
	switch waits, since := waitsByPlan(d.state) && !clocksStopped(f, d.state), d.state.WaitingSince; {
	case waits && since.IsZero():
		d.state.WaitingSince = f.Now
	case !waits && !since.IsZero():
		d.state.WaitingSince, d.state.PausedFor = time.Time{}, d.state.PausedFor+max(f.Now.Sub(since), 0)
	}
	return proceed
}

func activeDeadlineLeft(f *facts, state revision.State) time.Duration {
	return state.StartedAt.Add(seconds(*f.settings.ActiveDeadlineSeconds) + state.PausedFor).Sub(f.Now)
}

// podDeadline is activeDeadlineLeft for a pod's spec.
func podDeadline(f *facts, state revision.State) *int64 {
	return new(int64(min(max(math.Ceil(activeDeadlineLeft(f, state).Seconds()), 1), math.MaxInt32)))
}

func enforceActiveDeadline(f *facts, d *draft) outcome {
	if clocksStopped(f, d.state) || waitsByPlan(d.state) {
		return proceed
	}
	if left := activeDeadlineLeft(f, d.state); left > 0 {
		d.requeueAfter(left)
		return proceed
	}
	d.state.Expired = true
	cause := fmt.Sprintf("it took longer than activeDeadlineSeconds (%d)", *f.settings.ActiveDeadlineSeconds)
	if waitsFor := obstacle(f.Input, f.target, f.stages, d.state); waitsFor != "" {
		cause += ": " + waitsFor
	}
	return failed("%s", cause)
}
