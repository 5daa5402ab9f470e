package rollout

import (
	"fmt"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// gateStage waits for approval. It interrupts the shift, whose name the state keeps meanwhile.
type gateStage struct{ position }

func newGateStage(interrupted stage) stage {
	at := interrupted.at()
	at.runsWhilePaused = true
	return gateStage{at}
}

// gate is the next stop of the pause-at list. Several entries may fall on one number of pods.
type gate struct {
	pods    int
	entries []string
}

var noGate = gate{pods: math.MaxInt}

// nextGate returns the lowest gate not yet passed.
func nextGate(f *facts, state revision.State) gate {
	next := noGate
	list, set := f.Config.Annotations[extension.PauseAtAnnotation]
	if !set || f.replicas == 0 || f.course.Immediate {
		return next
	}
	gates, _ := extension.ParseGates(list) // The API has refused what does not parse.
	for _, entry := range gates {
		if slices.Contains(state.PassedGates, entry.String()) {
			continue
		}
		switch count := entry.Pods(f.replicas); {
		case count < next.pods:
			next = gate{pods: count, entries: []string{entry.String()}}
		case count == next.pods:
			next.entries = append(next.entries, entry.String())
		}
	}
	return next
}

func reachGate(d *draft, reached gate) {
	d.state.Gate = &revision.GateStop{Gates: reached.entries}
	d.recordProgress()
	d.log("--> Waiting for approval at %s", strings.Join(reached.entries, ", "))
	d.event(corev1.EventTypeNormal, "RolloutGateReached", "%s has %s available and waits to be resumed", d.target.Name, pods(d.fleet.to.available))
}

func (gateStage) observe(f *facts, d *draft) outcome { return enforceCanaryTimeout(f, d) }

func (gateStage) advance(f *facts, d *draft) outcome {
	decided := awaitApproval(f, d)
	if decided == wait {
		holdCanary(f, d)
	}
	return decided
}

// awaitApproval pauses the config, and leaves the gate once it is resumed.
func awaitApproval(f *facts, d *draft) outcome {
	switch stop := d.state.Gate; {
	case stop.PausedGeneration == 0 && f.driver != nil:
		// A deployer pod has no right to patch configs, so the deployment controller pauses for it.
	case stop.PausedGeneration == 0:
		stop.PausedGeneration = f.Config.Generation
		if !f.paused() {
			d.add(PauseConfig{})
			stop.PausedGeneration++
		}
	case approved(f, stop):
		d.state.PassedGates, d.state.Gate = append(d.state.PassedGates, stop.Gates...), nil
		d.state.ProgressAt = f.Now
		return proceed
	}
	return wait
}

// approved needs a config that is unpaused at a later generation than the paused one, so that neither a crash nor
// a stale cache skips a gate. A resume that comes with another template approves nothing.
func approved(f *facts, stop *revision.GateStop) bool {
	config := f.Config
	return !f.paused() && config.Generation > stop.PausedGeneration &&
		config.Status.ObservedGeneration >= config.Generation && config.Status.LatestVersion <= f.target.Number
}

func (gateStage) obstacle(in Input, target *revision.Revision, state revision.State) string {
	gates := strings.Join(state.Gate.Gates, ", ")
	if trouble := Trouble(in, target); trouble != "" {
		return fmt.Sprintf("it has reached the gate at %s, but lacks pods: %s", gates, trouble)
	}
	return fmt.Sprintf("it has reached the gate at %s, and goes on when it is resumed", gates)
}
