package rollout

import (
	"slices"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/release"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// stage is one thing that a rollout does or waits for. Each kind has a file named stage_KIND.go,
// and a strategy's stages method lists those that it uses.
type stage interface {
	info() stageInfo
	// observe records what others have done for the stage. It runs first in a pass, even while the config is paused.
	observe(*observed, *draft) outcome
	// judge evaluates the stage's checks. Only the controller calls it, never a deployer pod.
	judge(*observed, *draft) outcome
	// rescale follows a change of spec.replicas from before, without advancing the rollout.
	rescale(o *observed, d *draft, before int)
	// advance does the stage's work. It returns proceed only after it has entered the next stage.
	advance(*observed, *draft) outcome
	// waitsFor says what the stage waits for. If it returns "", the target's pods are diagnosed instead.
	waitsFor(in Input, target *revision.Revision, state revision.State) string
}

// stageInfo describes a stage. Each stage embeds it, and so inherits a default for every method but advance.
type stageInfo struct {
	// name is stored on revisions, so it never changes. A deployer of an older release refuses a name that it does not know.
	name            string
	part            part
	runsWhilePaused bool
	// isHook marks a lifecycle hook. It either runs a pod or tags images.
	isHook, runsHookPod bool
	tags                []appsv1.TagImageHook
	// optional marks a stage that `undo --now` skips.
	optional bool
	// usesTraffic marks a stage that waits for the traffic controller if the plan names a Service.
	usesTraffic bool
}

func (s stageInfo) info() stageInfo { return s }

func (stageInfo) observe(*observed, *draft) outcome { return proceed }

func (stageInfo) judge(*observed, *draft) outcome { return proceed }

func (s stageInfo) rescale(o *observed, d *draft, before int) { rescale(o, d, s, before, o.replicas) }

func (stageInfo) waitsFor(Input, *revision.Revision, revision.State) string { return "" }

// part orders the stages of all strategies, for --until and for scaling.
type part int

const (
	beforeShift part = iota
	// betweenVersions is where Recreate has no pods.
	betweenVersions
	shifting
	afterShift
)

func indexOfStage(stages []stage, name string) int {
	return slices.IndexFunc(stages, func(s stage) bool { return s.info().name == name })
}

// currentStage is the stage that a state names, or the gate that interrupts it.
func currentStage(stages []stage, state revision.State) stage {
	index := indexOfStage(stages, state.Stage)
	switch {
	case index < 0:
		return startStage{}
	case state.Gate != nil:
		return newGateStage(stages[index])
	}
	return stages[index]
}

// storedStages returns the stages of a rollout that has started, or none if its annotations cannot be read.
func storedStages(r *revision.Revision) ([]stage, revision.State) {
	config, configErr := r.Config()
	state, stateErr := r.State()
	if configErr != nil || stateErr != nil || r.Phase() == revision.New || state.Stage == "" {
		return nil, state
	}
	plan, _ := release.Of(config)
	return stagesOf(config, plan, state.First, state.Options), state
}

// StageNames lists the stages of a rollout that has started, and those of them that are lifecycle hooks.
func StageNames(r *revision.Revision) (all, hooks []string) {
	stages, _ := storedStages(r)
	for _, s := range stages {
		if all = append(all, s.info().name); s.info().isHook {
			hooks = append(hooks, s.info().name)
		}
	}
	return all, hooks
}

func enterNextStage(o *observed, d *draft) {
	d.state.Stage, d.state.Hook = o.stages[indexOfStage(o.stages, d.state.Stage)+1].info().name, nil
	d.state.Step, d.state.Preflight = nil, nil
	d.recordProgress()
	if d.state.Stage == stageDone {
		d.log("--> Success")
	}
}
