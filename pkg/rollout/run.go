package rollout

import (
	"fmt"
	"slices"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// run is one pass over an unfinished rollout. Its methods edit copies of the revision, its state and
// the fleet, and commit turns the differences into steps.
type run struct {
	in       Input
	stored   *revision.Revision
	others   revision.List
	strategy *appsv1.DeploymentStrategy
	stages   []stage
	replicas int
	// driver is set where a deployer pod runs this pass.
	driver *Driver

	target *revision.Revision
	state  revision.State
	fleet  fleet
	// result holds the steps that come before the revisions' updates, and events those after.
	result Result
	events []Step
	// stopped says that the driver's Until is reached.
	stopped bool
	// pacing says that a scale-up waits for updatePeriodSeconds.
	pacing bool
}

// resume reads where a rollout stands. Its strategy is the one that the revision was made with, and its
// size the config's present one.
func resume(in Input, target *revision.Revision) (*run, error) {
	config, err := target.Config()
	if err != nil {
		return nil, err
	}
	r := &run{in: in, stored: target, target: target.Copy(), strategy: strategyOf(config), replicas: int(in.Config.Spec.Replicas)}
	r.fleet, r.others = survey(in, target)
	if target.Phase() == revision.New || target.Ignored() {
		r.stages = []stage{{part: beforeShift}}
		return r, nil
	}
	if r.state, err = target.State(); err != nil {
		return nil, err
	}
	r.stages = stagesOf(r.strategy, r.state.First)
	if r.stageIndex() < 0 {
		return nil, fmt.Errorf("the annotation %s of %s names a stage %q that its strategy lacks", revision.StateAnnotation, target.Name, r.state.Stage)
	}
	return r, nil
}

// strategyOf is the config's strategy. Custom becomes the default Rolling, for scripts that call openshift-deploy.
func strategyOf(config *appsv1.DeploymentConfig) *appsv1.DeploymentStrategy {
	strategy := config.Spec.Strategy
	if strategy.Type != appsv1.DeploymentStrategyTypeRolling && strategy.Type != appsv1.DeploymentStrategyTypeRecreate {
		strategy.Type, strategy.RecreateParams = appsv1.DeploymentStrategyTypeRolling, nil
		strategy.RollingParams = &appsv1.RollingDeploymentStrategyParams{}
		appsv1.SetDefaults_RollingDeploymentStrategyParams(strategy.RollingParams)
	}
	return &strategy
}

func (r *run) rolling() bool { return r.strategy.Type == appsv1.DeploymentStrategyTypeRolling }

// scripted reports whether the user's own program is the deployer.
func (r *run) scripted() bool { return r.strategy.CustomParams != nil }

func (r *run) inPod() bool { return r.stored.Executor() == extension.Pod }

func (r *run) stageIndex() int {
	return slices.IndexFunc(r.stages, func(s stage) bool { return s.name == r.state.Stage })
}

func (r *run) stage() stage { return r.stages[r.stageIndex()] }

func (r *run) nextStage() {
	r.state.Stage, r.state.Hook = r.stages[r.stageIndex()+1].name, nil
	r.progress()
}

// moveTo asks for the sizes of next.
func (r *run) moveTo(next fleet) {
	var leaving []int64
	for i, old := range r.others {
		before := r.fleet.from[i].asked
		// Its last pods went in a pass that was not saved.
		if before == 0 && slices.Contains(r.state.Leaving, old.Number) {
			before = 1
		}
		if r.logSize(old.Name, before, next.from[i].asked); next.from[i].asked > 0 {
			leaving = append(leaving, old.Number)
		}
	}
	r.state.Leaving = leaving
	r.logSize(r.target.Name, r.fleet.to.asked, next.to.asked)
	r.fleet = next
}

func (r *run) logSize(name string, before, after int) {
	switch {
	case after > before:
		r.log("--> Scaling %s up to %d", name, after)
	case after < before:
		r.log("--> Scaling %s down to %d", name, after)
	}
}

func (r *run) log(format string, args ...any) {
	r.state.Append(revision.LogEntry{At: r.in.Now, Text: fmt.Sprintf(format, args...)})
}

func (r *run) event(kind, reason, format string, args ...any) {
	r.events = append(r.events, Event{kind, reason, revision.OneLine(fmt.Sprintf(format, args...))})
}
