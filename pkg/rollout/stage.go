package rollout

import (
	"slices"

	"github.com/dc-apiserver/dc-apiserver/pkg/release"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// stage is one thing that a rollout does or waits for. Each kind has a file named stage_KIND.go,
// and a strategy's stages method lists those that it uses.
type stage interface {
	at() position
	// observe records what others have done for the stage. It runs first in a pass, and while the config is paused.
	observe(*facts, *draft) outcome
	// advance takes the stage's next step. It returns proceed only after it has left the stage.
	advance(*facts, *draft) outcome
	// obstacle says what the stage waits for, or "" to leave that to the target's pods.
	obstacle(in Input, target *revision.Revision, state revision.State) string
}

// position is a stage's place in the rollout. A stage embeds it, and so needs to define only advance.
type position struct {
	// name is stored on revisions, so it never changes. A deployer of an older release refuses one that it does not know.
	name            string
	part            part
	runsWhilePaused bool
}

func (p position) at() position { return p }

func (position) observe(*facts, *draft) outcome { return proceed }

func (position) obstacle(Input, *revision.Revision, revision.State) string { return "" }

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
	return slices.IndexFunc(stages, func(s stage) bool { return s.at().name == name })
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
	return stagesOf(strategyOf(config), plan, state.First, state.Course), state
}

func enterNextStage(f *facts, d *draft) {
	d.state.Stage, d.state.Hook = f.stages[indexOfStage(f.stages, d.state.Stage)+1].at().name, nil
	d.state.Step, d.state.Preflight = nil, nil
	d.recordProgress()
	if d.state.Stage == stageDone {
		d.log("--> Success")
	}
}
