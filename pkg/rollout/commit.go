package rollout

import (
	"maps"
	"slices"

	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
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
	if r.unsaved {
		return result
	}
	r.target.SetSize(r.fleet.to.asked)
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

// mayPutOffSaving skips this pass's write of the revision, if that holds only a line of the log and recent progress.
func (r *run) mayPutOffSaving() bool {
	stored, err := r.stored.State()
	wait := stored.ProgressAt.Add(r.progressGrain()).Sub(r.in.Now)
	r.unsaved = err == nil && wait > 0 && r.stored.Phase() == revision.Running && r.stored.Size() == r.fleet.to.asked &&
		stored.Stage == r.state.Stage && stored.PausedAt.IsZero() && stored.Gate == nil
	if r.unsaved {
		r.result.wakeIn(wait)
	}
	return r.unsaved
}
