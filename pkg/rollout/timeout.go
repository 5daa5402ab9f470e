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
func (o *observed) timeout() time.Duration { return seconds(o.settings.TimeoutSeconds()) }

func (d *draft) recordProgress() {
	d.state.ProgressAt, d.state.Resumed, d.state.Held = d.now, false, ""
}

func marksOf(o *observed, current fleet) revision.Marks {
	return revision.Marks{NewAsked: current.to.specReplicas, NewAvailable: current.to.available, OldLeft: o.strategy.oldPodsLeft(current)}
}

// recordMarks records progress only if the pods have come further than before, so that a flapping pod does not reset the timeout.
func recordMarks(o *observed, d *draft) {
	now, best := marksOf(o, d.fleet), d.state.Best
	best.NewAsked = max(best.NewAsked, now.NewAsked)
	best.NewAvailable = max(best.NewAvailable, now.NewAvailable)
	best.OldLeft = min(best.OldLeft, now.OldLeft)
	if best != d.state.Best {
		d.state.Best = best
		d.recordProgress()
	}
}

// timeLeft is what remains of a span that began at start. An outage starts it anew: see Input.Since.
func (o *observed) timeLeft(start time.Time, span time.Duration) time.Duration {
	return latest(start, o.Since).Add(span).Sub(o.Now)
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

// enforceTimeout fails the rollout once timeoutSeconds have passed since its last progress.
func enforceTimeout(o *observed, d *draft) outcome {
	if left := o.timeLeft(d.state.ProgressAt, o.timeout()); left > 0 {
		d.requeueAfter(left)
		return proceed
	}
	if o.deployer != nil && dependsOnServer(o, d.state) {
		return proceed
	}
	cause := cmp.Or(waitsFor(o.Input, o.target, o.stages, d.state), fmt.Sprintf("%d of %s available", d.fleet.to.available, pods(o.replicas)))
	return failOrHold(d, "no progress for %s: %s", o.timeout(), cause)
}

// failOrHold is the outcome of a timeout. A rollout that is held goes on as before, and its next progress ends the hold.
func failOrHold(d *draft, format string, args ...any) outcome {
	switch {
	case !d.state.Options.Holds:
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

func waitUntilTimeout(o *observed, d *draft) outcome { return cmp.Or(enforceTimeout(o, d), wait) }

// clocksStopped says that neither timeoutSeconds nor activeDeadlineSeconds runs.
func clocksStopped(o *observed, state revision.State) bool {
	return o.paused() || awaitsReplicas(o.Input, state)
}

// trackPause records when the clocks stop and start.
func trackPause(o *observed, d *draft) outcome {
	switch stopped, since := clocksStopped(o, d.state), d.state.PausedAt; {
	case stopped && since.IsZero():
		if d.state.PausedAt = o.Now; o.paused() {
			d.log("--> Paused")
		} else {
			d.log("--> Waiting for replicas")
		}
	case !stopped && !since.IsZero():
		length := max(o.Now.Sub(since), 0)
		d.state.PausedAt, d.state.PausedFor, d.state.Resumed = time.Time{}, d.state.PausedFor+length, !d.state.ScaledToZero
		// A hook may have ended during the pause, and its progress must not move into the future.
		d.state.ProgressAt = d.state.ProgressAt.Add(min(length, o.Now.Sub(d.state.ProgressAt)))
		d.log("--> Resumed")
	}
	return proceed
}

// waitsByPlan reports whether the rollout waits at a step or is held. That time does not count towards activeDeadlineSeconds.
func waitsByPlan(state revision.State) bool { return state.Step.Reached() || state.HeldBy() != "" }

func frozenAtGate(o *observed, d *draft) bool { return d.state.Gate != nil && heldByPolicy(o, d) }

// trackWaiting records when waitsByPlan begins and ends. trackPause counts a pause within that time.
func trackWaiting(o *observed, d *draft) outcome {
	switch waits, since := (waitsByPlan(d.state) || frozenAtGate(o, d)) && !clocksStopped(o, d.state), d.state.WaitingSince; {
	case waits && since.IsZero():
		d.state.WaitingSince = o.Now
	case !waits && !since.IsZero():
		d.state.WaitingSince, d.state.PausedFor = time.Time{}, d.state.PausedFor+max(o.Now.Sub(since), 0)
	}
	return proceed
}

func activeDeadlineLeft(o *observed, state revision.State) time.Duration {
	return state.StartedAt.Add(seconds(*o.settings.ActiveDeadlineSeconds) + state.PausedFor).Sub(o.Now)
}

// podDeadline is activeDeadlineLeft for a pod's spec.
func podDeadline(o *observed, state revision.State) *int64 {
	return new(int64(min(max(math.Ceil(activeDeadlineLeft(o, state).Seconds()), 1), math.MaxInt32)))
}

func enforceActiveDeadline(o *observed, d *draft) outcome {
	if clocksStopped(o, d.state) || waitsByPlan(d.state) || frozenAtGate(o, d) {
		return proceed
	}
	if left := activeDeadlineLeft(o, d.state); left > 0 {
		d.requeueAfter(left)
		return proceed
	}
	d.state.Expired = true
	cause := fmt.Sprintf("it took longer than activeDeadlineSeconds (%d)", *o.settings.ActiveDeadlineSeconds)
	if waitsFor := waitsFor(o.Input, o.target, o.stages, d.state); waitsFor != "" {
		cause += ": " + waitsFor
	}
	return failed("%s", cause)
}
