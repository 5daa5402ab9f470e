package rollout

import (
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// commit updates the other revisions before the target, so that the surge bound holds between the updates.
func commit(f *facts, d *draft) Result {
	result := d.Result
	resized := resizedRevisions(f.others, d.fleet.from)
	if len(resized) > 0 && f.target != nil && f.target.Phase().Active() && (f.driver == nil && f.usesDeployerPod() || d.fleet.old().specReplicas > f.observed.old().specReplicas) {
		// The cache may not show yet that a deployer pod has taken over, or that the target has grown.
		result.add(ConfirmRevision{f.target})
	}
	for _, other := range resized {
		result.add(UpdateRevision{other})
	}
	if f.target != nil {
		d.target.SetSize(d.fleet.to.specReplicas)
		if delay := writeDelay(f, d); delay > 0 {
			result.requeueAfter(delay)
			return result
		}
		if (d.state.Stage != "" || d.state.Failure != "") && !reflect.DeepEqual(d.state, f.stored) {
			d.target.SetState(d.state)
		}
		if differs(d.target, f.target) {
			// Create the pod in the next pass, since a refused creation would keep this update from being made.
			result.Steps = slices.DeleteFunc(result.Steps, createsPod)
			// The host tracks the fields of every creation, so a revision that was created started needs this later.
			if f.target.Phase().Active() && f.target.Generation == 1 {
				d.target.StopTrackingFields()
			}
			result.add(UpdateRevision{d.target})
		}
	}
	result.add(d.events...)
	return result
}

// differs compares the parts of a revision that the planner changes.
func differs(a, b *revision.Revision) bool {
	return a.Size() != b.Size() || a.Spec.MinReadySeconds != b.Spec.MinReadySeconds || !maps.Equal(a.Annotations, b.Annotations)
}

func createsPod(step Step) bool {
	switch step.(type) {
	case CreatePod, ProvideDeployerAccount:
		return true
	}
	return false
}

// writeDelay is how long the target's update can be left to a later pass, which derives the same changes again.
// That holds for progress, and for the log line of the last old pod once all new ones are available.
func writeDelay(f *facts, d *draft) time.Duration {
	if differs(d.target, f.target) || reflect.DeepEqual(d.state, f.stored) {
		return 0
	}
	rest, stored := d.state, f.stored
	rest.Best, rest.ProgressAt, rest.Resumed = stored.Best, stored.ProgressAt, stored.Resumed
	if len(stored.Leaving) > 0 && len(rest.Leaving) == 0 && d.fleet.to.available == f.replicas {
		rest.Log, rest.Leaving = stored.Log, stored.Leaving
	}
	if !reflect.DeepEqual(rest, stored) {
		return 0
	}
	// A rollout thus fails a twentieth of its timeout late at most.
	return stored.ProgressAt.Add(f.timeout() / 20).Sub(f.Now)
}
