package rollout

import (
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// gate is the next stop of the pause-at list. Several entries may fall on one number of pods.
type gate struct {
	pods    int
	entries []string
}

// nextGate returns the lowest gate not yet passed, or one beyond all reach.
func (r *run) nextGate(stage stage) gate {
	next := gate{pods: math.MaxInt}
	list, set := r.in.Config.Annotations[extension.PauseAtAnnotation]
	if !set || stage.name != stageShift || !r.rolling() || r.state.First || r.replicas == 0 {
		return next
	}
	gates, _ := extension.ParseGates(list) // The API has refused what does not parse.
	for _, entry := range gates {
		if slices.Contains(r.state.PassedGates, entry.String()) {
			continue
		}
		switch count := entry.Pods(r.replicas); {
		case count < next.pods:
			next = gate{pods: count, entries: []string{entry.String()}}
		case count == next.pods:
			next.entries = append(next.entries, entry.String())
		}
	}
	return next
}

func (r *run) reachGate(reached gate) {
	r.state.Gate = &revision.GateStop{Gates: reached.entries}
	r.progress()
	r.log("--> Waiting for approval at %s", strings.Join(reached.entries, ", "))
	r.event(corev1.EventTypeNormal, "RolloutGateReached", "%s has %s available and waits to be resumed", r.target.Name, pods(r.fleet.to.available))
}

// holdAtGate reports whether a gate keeps the rollout waiting. The gate opens only for a config that was
// seen paused and is unpaused at a later generation, so neither a crash nor a stale cache can skip it.
func (r *run) holdAtGate() bool {
	stop, config := r.state.Gate, r.in.Config
	switch {
	case stop == nil:
		return false
	case stop.PausedGeneration == 0 && r.driver != nil:
		// A deployer pod may not edit configs. The controller pauses for it.
	case stop.PausedGeneration == 0:
		stop.PausedGeneration = config.Generation
		if !config.Spec.Paused {
			r.result.add(PauseConfig{})
			stop.PausedGeneration++
		}
	case config.Status.ObservedGeneration < config.Generation || config.Status.LatestVersion > r.target.Number:
		// A resume that comes with another template is no approval of this one.
	case !config.Spec.Paused && config.Generation > stop.PausedGeneration:
		r.state.PassedGates, r.state.Gate = append(r.state.PassedGates, stop.Gates...), nil
		r.state.ProgressAt = r.in.Now
		return false
	}
	return true
}
