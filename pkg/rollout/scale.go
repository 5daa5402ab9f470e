package rollout

import (
	"slices"

	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// followScale applies a change of spec.replicas at once, in whatever stage the rollout waits.
func followScale(f *facts, d *draft) outcome {
	before := d.target.Desired()
	if before == f.replicas {
		return proceed
	}
	d.target.SetDesired(f.replicas)
	if d.state.ScaledToZero {
		d.recordProgress()
	}
	d.state.Refusal, d.state.ScaledToZero = "", f.replicas == 0 && d.state.Stage != "" && d.state.Stage != stageDone
	step, atStep := currentStage(f.stages, d.state).(stepStage)
	switch {
	case d.state.Gate != nil && f.replicas > 0:
		holdCanary(f, d)
	case atStep && d.state.Step.Reached() && f.replicas > 0:
		d.resizeTo(f, step.standingFleet(f, d.fleet))
	case d.state.Traffic.Steers() && d.state.Traffic.Promoted && f.replicas < before:
		// The old pods get no requests any more.
		next := d.fleet.clone()
		next.to.shrink(next.to.specReplicas - f.replicas)
		next.shrinkOld(next.old().specReplicas - max(f.replicas-next.to.available, 0))
		d.resize(f, next)
	case d.state.Traffic.Steers() && d.state.Traffic.Promoted:
		d.resize(f, scaleUpTarget(d.fleet, f.replicas))
	case d.state.Traffic.Steers() && f.replicas > 0:
		canary := min(d.fleet.to.specReplicas, f.replicas)
		if atStep {
			canary = min(canary, step.Pods.Of(f.replicas))
		}
		d.resizeTo(f, besideServing(f, d.fleet, canary))
	case f.replicas < before:
		d.resize(f, scaleDown(d.fleet, f.replicas))
	default:
		d.resize(f, f.strategy.scaleUp(f, currentStage(f.stages, d.state).at(), d.fleet, before))
	}
	// Marks from another size would hide the progress at this one.
	d.state.Best = marksOf(f, d.fleet)
	return wait
}

// awaitsReplicas reports whether a rollout was scaled to zero on its way. It must not complete then, or a broken
// revision would serve. One that started at zero completes.
func awaitsReplicas(in Input, state revision.State) bool {
	return state.ScaledToZero && in.Config.Spec.Replicas == 0
}

func awaitReplicas(f *facts, d *draft) outcome {
	if awaitsReplicas(f.Input, d.state) {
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
			// The new revision has not earned all the traffic yet.
			share = min(share, max(replicas-1, 0))
		}
		f.to.shrink(min(f.to.specReplicas-share, total-replicas))
		f.shrinkOld(f.total() - replicas)
	}
	return f
}

// scaleUpOld adds the missing pods to an old revision that already runs, best the serving one, and reports
// whether there was one. With wake, a serving revision at zero will do.
func scaleUpOld(f fleet, replicas int, wake bool) (fleet, bool) {
	f = f.clone()
	chosen := slices.IndexFunc(f.from, func(c replicaCounts) bool {
		return c.serving && (c.specReplicas > 0 || wake)
	})
	if chosen < 0 {
		chosen = slices.IndexFunc(f.from, func(c replicaCounts) bool { return c.specReplicas > 0 })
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
