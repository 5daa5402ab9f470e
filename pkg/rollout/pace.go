package rollout

import "time"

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
