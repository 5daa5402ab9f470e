package rollout

import (
	"slices"

	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// followScale applies a change of spec.replicas at once, in whatever stage the rollout waits.
func followScale(o *observed, d *draft) outcome {
	before := d.target.Desired()
	if before == o.replicas {
		return proceed
	}
	d.target.SetDesired(o.replicas)
	if d.state.ScaledToZero {
		d.recordProgress()
	}
	d.state.Refusal, d.state.ScaledToZero = "", o.replicas == 0 && d.state.Stage != "" && d.state.Stage != stageDone
	currentStage(o.stages, d.state).rescale(o, d, before)
	// The marks of the previous size would hide progress at the new one.
	d.state.Best = marksOf(o, d.fleet)
	return wait
}

// rescale is how most stages follow spec.replicas. While traffic is steered, the target keeps at most maxCanary pods.
func rescale(o *observed, d *draft, at stageInfo, before, maxCanary int) {
	switch {
	case d.state.Traffic.Steers() && d.state.Traffic.Promoted && o.replicas < before:
		// The old pods get no requests any more.
		next := d.fleet.clone()
		next.to.shrink(next.to.specReplicas - o.replicas)
		next.shrinkOld(next.old().specReplicas - max(o.replicas-next.to.available, 0))
		d.resize(o, next)
	case d.state.Traffic.Steers() && d.state.Traffic.Promoted:
		d.resize(o, scaleUpTarget(d.fleet, o.replicas))
	case d.state.Traffic.Steers() && o.replicas > 0:
		d.resizeTo(o, besideServing(o, d.fleet, min(d.fleet.to.specReplicas, maxCanary)))
	case o.replicas < before:
		d.resize(o, scaleDown(d.fleet, o.replicas))
	default:
		d.resize(o, o.strategy.scaleUp(o, at, d.fleet, before))
	}
}

// awaitsReplicas reports whether a rollout was scaled to zero after it started. It must not complete then, or an untested
// revision would serve. A rollout that started at zero does complete.
func awaitsReplicas(in Input, state revision.State) bool {
	return state.ScaledToZero && in.Config.Spec.Replicas == 0
}

func awaitReplicas(o *observed, d *draft) outcome {
	if awaitsReplicas(o.Input, d.state) {
		return wait
	}
	return proceed
}

// scaleDown brings a fleet in mid-rollout to fewer replicas without advancing the rollout. Unavailable
// pods go first, and the rest in proportion: 6 old and 2 new pods scaled to 4 become 3 and 1.
func scaleDown(f fleet, replicas int) fleet {
	f = f.clone()
	f.to.shrink(min(f.total()-replicas, f.to.unavailable()))
	old := f.old()
	f.shrinkOld(min(f.total()-replicas, old.unavailable()))
	if total := f.total(); total > replicas {
		share := (f.to.specReplicas*replicas + total - 1) / total
		if f.old().specReplicas > 0 {
			// Keep an old pod, so that scaling does not send all requests to the new revision.
			share = min(share, max(replicas-1, 0))
		}
		f.to.shrink(min(f.to.specReplicas-share, total-replicas))
		f.shrinkOld(f.total() - replicas)
	}
	return f
}

// scaleUpOld adds the missing pods to an old revision that already runs, preferably the serving one, and reports
// whether there was one. With wake, it also scales up a serving revision that is at zero.
func scaleUpOld(f fleet, replicas int, wake bool) (fleet, bool) {
	f = f.clone()
	chosen := slices.IndexFunc(f.from, func(c replicaCounts) bool {
		return c.serving && (c.specReplicas > 0 || wake)
	})
	if chosen < 0 {
		chosen = slices.IndexFunc(f.from, func(c replicaCounts) bool { return c.specReplicas > 0 && !c.unapproved })
	}
	if chosen >= 0 {
		f.from[chosen].specReplicas += max(0, replicas-f.total())
	}
	return f, chosen >= 0
}

func scaleUpTarget(f fleet, replicas int) fleet {
	f.to.specReplicas += max(0, replicas-f.total())
	return f
}
