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

// gateStage waits for approval. It interrupts the stage shift, which State.Stage goes on naming.
type gateStage struct{ stageInfo }

func newGateStage(interrupted stage) stage {
	at := interrupted.info()
	at.runsWhilePaused = true
	return gateStage{at}
}

// gate is the next stop of the pause-at list. Several entries may come to the same number of pods.
type gate struct {
	pods    int
	entries []string
}

var noGate = gate{pods: math.MaxInt}

// nextGate returns the lowest gate not yet passed.
func nextGate(o *observed, state revision.State) gate {
	next := noGate
	list, set := o.Config.Annotations[extension.PauseAtAnnotation]
	if !set || o.replicas == 0 || o.options.Immediate {
		return next
	}
	gates, _ := extension.ParseGates(list) // The API has refused what does not parse.
	for _, entry := range gates {
		if slices.Contains(state.PassedGates, entry.String()) {
			continue
		}
		switch count := entry.Pods(o.replicas); {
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

func (gateStage) observe(o *observed, d *draft) outcome { return enforceCanaryTimeout(o, d) }

func (s gateStage) rescale(o *observed, d *draft, before int) {
	if o.replicas > 0 {
		keepCanary(o, d)
	} else {
		s.stageInfo.rescale(o, d, before)
	}
}

func (gateStage) advance(o *observed, d *draft) outcome {
	decided := awaitApproval(o, d)
	if decided == wait {
		keepCanary(o, d)
	}
	return decided
}

// awaitApproval pauses the config, and leaves the gate once it is resumed.
func awaitApproval(o *observed, d *draft) outcome {
	switch stop := d.state.Gate; {
	case stop.PausedGeneration == 0 && o.deployer != nil:
		// A deployer pod has no right to patch configs, so the deployment controller pauses for it.
	case stop.PausedGeneration == 0:
		// This also fails if the cache shows a pause that has ended. That resume came before the gate, and must not pass it.
		d.add(PauseConfig{})
		if stop.PausedGeneration = o.Config.Generation; !o.paused() {
			stop.PausedGeneration++
		}
	case approved(o, stop) && !heldByPolicy(o, d):
		d.state.PassedGates, d.state.Gate = append(d.state.PassedGates, stop.Gates...), nil
		d.state.ProgressAt = o.Now
		return proceed
	}
	return wait
}

// approved needs a config that is unpaused at a later generation than the paused one, so that neither a crash nor
// a stale cache skips a gate. A resume that comes with another template approves nothing.
func approved(o *observed, stop *revision.GateStop) bool {
	config := o.Config
	return !o.paused() && config.Generation > stop.PausedGeneration &&
		config.Status.ObservedGeneration >= config.Generation && config.Status.LatestVersion <= o.target.Number
}

func (gateStage) waitsFor(in Input, target *revision.Revision, state revision.State) string {
	gates := strings.Join(state.Gate.Gates, ", ")
	if why := in.Diagnosis().WhyUnavailable(target); why != "" {
		return fmt.Sprintf("it has reached the gate at %s, but lacks pods: %s", gates, why)
	}
	return fmt.Sprintf("it has reached the gate at %s, and goes on when it is resumed", gates)
}
