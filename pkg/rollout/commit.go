package rollout

import (
	"maps"
	"reflect"
	"slices"
	"time"
)

// commit writes the old revisions before the new one, so that the surge bound holds between the writes.
func (r *run) commit() Result {
	result := r.result
	resized := resize(r.others, r.fleet.from)
	if len(resized) > 0 && r.driver == nil && r.inPod() {
		// This changes nothing, and fails if a deployer pod has taken over without the cache showing it.
		result.add(UpdateRevision{r.stored})
	}
	for _, old := range resized {
		result.add(UpdateRevision{old})
	}
	r.target.SetSize(r.fleet.to.asked)
	if delay := r.writeDelay(); delay > 0 {
		result.wakeIn(delay)
		return result
	}
	if r.state.Stage != "" {
		r.target.SetState(r.state)
	}
	if r.target.Size() != r.stored.Size() || !maps.Equal(r.target.Annotations, r.stored.Annotations) {
		// The pod can wait for the next pass. One that the cluster refuses must not hold this update back.
		result.Steps = slices.DeleteFunc(result.Steps, createsPod)
		result.add(UpdateRevision{r.target})
	}
	result.add(r.events...)
	return result
}

func createsPod(step Step) bool {
	switch step.(type) {
	case CreatePod, ProvideDeployerAccount:
		return true
	}
	return false
}

// writeDelay is how long the update of the revision can wait for a later pass, which derives the same changes again.
// That holds for progress, and for the log line of the last old pod once all new ones are available.
func (r *run) writeDelay() time.Duration {
	stored, err := r.stored.State()
	if err != nil || r.target.Size() != r.stored.Size() || !maps.Equal(r.target.Annotations, r.stored.Annotations) {
		return 0
	}
	rest := r.state
	rest.Best, rest.ProgressAt, rest.Resumed = stored.Best, stored.ProgressAt, stored.Resumed
	if len(stored.Leaving) > 0 && len(rest.Leaving) == 0 && r.fleet.to.available == r.replicas {
		rest.Log, rest.Leaving = stored.Log, stored.Leaving
	}
	if !reflect.DeepEqual(rest, stored) || reflect.DeepEqual(r.state, stored) {
		return 0
	}
	return stored.ProgressAt.Add(r.progressGrain()).Sub(r.in.Now)
}
