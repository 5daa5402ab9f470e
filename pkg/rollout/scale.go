package rollout

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// scaleDown brings a fleet in mid-rollout to fewer replicas without advancing the rollout. Unavailable
// pods go first, and the rest in proportion: 6 old and 2 new pods scaled to 4 become 3 and 1.
func scaleDown(f fleet, replicas int) fleet {
	f = f.clone()
	f.to.shrink(min(f.total()-replicas, f.to.unavailable()))
	old := f.old()
	f.shrinkOld(min(f.total()-replicas, old.unavailable()))
	if total := f.total(); total > replicas {
		share := (f.to.asked*replicas + total - 1) / total
		if f.old().asked > 0 {
			// The new revision has not earned all the traffic yet.
			share = min(share, max(replicas-1, 0))
		}
		f.to.shrink(min(f.to.asked-share, total-replicas))
		f.shrinkOld(f.total() - replicas)
	}
	return f
}

// scaleUpOld adds the missing pods to an old revision that already runs, best the serving one, and reports
// whether there was one. With wake, a serving revision at zero will do if no revision asks for pods.
func scaleUpOld(f fleet, replicas int, wake bool) (fleet, bool) {
	f = f.clone()
	chosen := slices.IndexFunc(f.from, func(g group) bool {
		return g.serving && (g.asked > 0 || wake && f.total() == 0)
	})
	if chosen < 0 {
		chosen = slices.IndexFunc(f.from, func(g group) bool { return g.asked > 0 })
	}
	if chosen >= 0 {
		f.from[chosen].asked += max(0, replicas-f.total())
	}
	return f, chosen >= 0
}

// followScale applies a change of spec.replicas at once, in whatever stage the rollout waits, and
// reports whether there was one. Added capacity goes to old pods while there are any: they are proven.
func (r *run) followScale() bool {
	before := r.target.Desired()
	if before == r.replicas {
		return false
	}
	r.target.SetDesired(r.replicas)
	// Marks from another size would hide the progress at this one.
	defer func() { r.state.Best = r.marks() }()
	if r.replicas < before {
		r.moveTo(scaleDown(r.fleet, r.replicas))
		return true
	}
	switch stage := r.stage(); {
	case stage.part == beforeShift || stage.part == shifting && r.rolling() || stage.name == stageDrain && r.fleet.old().asked > 0:
		// Pods of the surge may never become available, so they do not count towards the added capacity.
		surge := 0
		if before >= 0 && r.rolling() {
			surge = min(max(r.fleet.total()-before, 0), r.fleet.to.unavailable(), rollingBounds(r.strategy.RollingParams, r.replicas).surge)
		}
		next, grown := scaleUpOld(r.fleet, r.replicas+surge, before == 0 && !r.in.Config.Spec.Test && r.servingMayStart())
		if !grown && next.to.asked > 0 && r.rolling() {
			next.to.asked = max(next.to.asked, r.replicas)
		}
		r.moveTo(next)
	case stage.part >= shifting && stage.name != stageProve && (r.rolling() || r.fleet.drained()):
		next := r.fleet.clone()
		next.to.asked += max(0, r.replicas-next.total())
		r.moveTo(next)
	}
	return true
}

// servingMayStart is false under Recreate while a pod of another revision may still run.
func (r *run) servingMayStart() bool {
	serving := r.in.Revisions.Serving()
	return r.rolling() || serving != nil &&
		!slices.ContainsFunc(r.fleet.from, func(g group) bool { return !g.serving && g.counted > 0 }) &&
		!slices.ContainsFunc(r.in.Pods, func(pod *corev1.Pod) bool { return !serving.Runs(pod) && !revision.PodEnded(pod) })
}
