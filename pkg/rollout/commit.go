package rollout

import (
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// commit updates the other revisions before the target, so that the surge bound holds between the updates.
func commit(o *observed, d *draft) Result {
	result := d.Result
	resized := resizedRevisions(o.others, d.fleet.from)
	if len(resized) > 0 && o.target != nil && o.target.Phase().Active() && (o.deployer == nil && o.usesDeployerPod() || d.fleet.old().specReplicas > o.counts.old().specReplicas) {
		// The cache may not show yet that a deployer pod has taken over, or that the target has grown.
		result.add(ConfirmRevision{o.target})
	}
	for _, other := range resized {
		result.add(UpdateRevision{other})
	}
	if o.target != nil {
		if d.target.SetSize(d.fleet.to.specReplicas); d.target.Gated() && d.target.Size() > o.target.Size() {
			d.target.LabelNewPods(false) // The traffic controller labels each once it is healthy.
		}
		if delay := writeDelay(o, d); delay > 0 {
			result.requeueAfter(delay)
			return result
		}
		if (d.state.Stage != "" || d.state.Failure != "") && !reflect.DeepEqual(d.state, o.stored) {
			d.target.SetState(d.state)
		}
		if differs(d.target, o.target) {
			// Create the pod in the next pass, since a refused creation would keep this update from being made.
			result.Actions = slices.DeleteFunc(result.Actions, createsPod)
			// A creation always gets managed fields, so they are cleared in the first update.
			if o.target.Phase().Active() && o.target.Generation == 1 {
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

func createsPod(action Action) bool {
	switch action.(type) {
	case CreatePod, ProvideDeployerAccount:
		return true
	}
	return false
}

// writeDelay is how long the target's update can be postponed. That halves the writes for 100 replicas in hack/bench.
// Only changes that a later pass derives again are postponed: the time of progress, and the log line for the last old pod.
func writeDelay(o *observed, d *draft) time.Duration {
	if differs(d.target, o.target) || reflect.DeepEqual(d.state, o.stored) {
		return 0
	}
	rest, stored := d.state, o.stored
	rest.Best, rest.ProgressAt, rest.Resumed = stored.Best, stored.ProgressAt, stored.Resumed
	if len(stored.Leaving) > 0 && len(rest.Leaving) == 0 && d.fleet.to.available == o.replicas {
		rest.Log, rest.Leaving = stored.Log, stored.Leaving
	}
	if !reflect.DeepEqual(rest, stored) {
		return 0
	}
	// This delays a timeout by at most a twentieth of timeoutSeconds.
	return stored.ProgressAt.Add(o.timeout() / 20).Sub(o.Now)
}
