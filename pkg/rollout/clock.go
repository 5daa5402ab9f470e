package rollout

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// progressGrain is the least time between two writes that record nothing but progress. A rollout fails this much late at most.
func (r *run) progressGrain() time.Duration { return seconds(r.strategy.TimeoutSeconds()) / 20 }

// seconds converts without overflow; the cap is 68 years.
func seconds(count int64) time.Duration {
	return time.Duration(min(max(count, 0), math.MaxInt32)) * time.Second
}

func (r *run) progress() {
	r.state.ProgressAt, r.state.Resumed = r.in.Now, false
}

func (r *run) marks() revision.Marks {
	left := r.fleet.old().asked
	if !r.rolling() {
		left += r.fleet.lingering
	}
	return revision.Marks{NewAsked: r.fleet.to.asked, NewAvailable: r.fleet.to.available, OldLeft: left}
}

// watchProgress fails a rollout whose pods have come no further for timeoutSeconds.
func (r *run) watchProgress(moved bool) {
	now, best := r.marks(), r.state.Best
	best.NewAsked = max(best.NewAsked, now.NewAsked)
	best.NewAvailable = max(best.NewAvailable, now.NewAvailable)
	best.OldLeft = min(best.OldLeft, now.OldLeft)
	if best != r.state.Best {
		r.state.Best = best
		r.progress()
	}
	if !moved && !r.pacing {
		r.timeOut()
	}
}

// timeOut fails the rollout, and says so, once timeoutSeconds have passed since its last progress.
func (r *run) timeOut() bool {
	since := r.state.ProgressAt
	if r.in.Since.After(since) {
		since = r.in.Since
	}
	timeout := seconds(r.strategy.TimeoutSeconds())
	if left := since.Add(timeout).Sub(r.in.Now); left > 0 {
		r.result.wakeIn(left)
		return false
	}
	cause := cmp.Or(obstacle(r.in, r.stored, r.state), fmt.Sprintf("%d of %s available", r.fleet.to.available, pods(r.replicas)))
	r.fail(fmt.Sprintf("no progress for %s: %s", timeout, cause))
	return true
}

// trackPause stops the rollout's clocks while the config is paused.
func (r *run) trackPause() {
	paused, since := r.in.Config.Spec.Paused, r.state.PausedAt
	switch {
	case paused && since.IsZero():
		r.state.PausedAt = r.in.Now
		r.log("--> Paused")
	case !paused && !since.IsZero():
		length := max(r.in.Now.Sub(since), 0)
		r.state.PausedAt, r.state.PausedFor, r.state.Resumed = time.Time{}, r.state.PausedFor+length, true
		// A hook may have ended during the pause, and its progress is not to be moved into the future.
		r.state.ProgressAt = r.state.ProgressAt.Add(min(length, r.in.Now.Sub(r.state.ProgressAt)))
		r.log("--> Resumed")
	}
}

// timeLeft is what remains of activeDeadlineSeconds.
func (r *run) timeLeft() time.Duration {
	return r.state.StartedAt.Add(seconds(*r.strategy.ActiveDeadlineSeconds) + r.state.PausedFor).Sub(r.in.Now)
}

// podDeadline is timeLeft for a pod's spec.
func (r *run) podDeadline() *int64 {
	return new(int64(min(max(math.Ceil(r.timeLeft().Seconds()), 1), math.MaxInt32)))
}

// expire fails the rollout, and says so, once it has lasted activeDeadlineSeconds.
func (r *run) expire() bool {
	if r.in.Config.Spec.Paused {
		return false
	}
	if left := r.timeLeft(); left > 0 {
		r.result.wakeIn(left)
		return false
	}
	r.state.Expired = true
	cause := fmt.Sprintf("it took longer than activeDeadlineSeconds (%d)", *r.strategy.ActiveDeadlineSeconds)
	if waiting := obstacle(r.in, r.stored, r.state); waiting != "" {
		cause += ": " + waiting
	}
	r.fail(cause)
	return true
}
