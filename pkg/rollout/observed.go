package rollout

import (
	"fmt"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/release"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// facts are what one pass knows: the input, and what follows from it. Nothing changes them once they are loaded.
type facts struct {
	Input
	// target is the revision that pods move to, as it is stored, and others are the rest.
	target *revision.Revision
	others revision.List
	// stored is the target's state. It is empty before the rollout starts and after it has ended.
	stored   revision.State
	observed fleet
	// replicas follows the config, whereas settings and strategy stay as the revision was created.
	replicas int
	settings *appsv1.DeploymentStrategy
	strategy strategy
	plan     *release.Plan
	stages   []stage
	// course is the stored one, or the one that a New revision would start with. stepsSkipped says why that has no steps.
	course       revision.Course
	stepsSkipped string
	// hookSidecars is the revision's hook-sidecars annotation.
	hookSidecars string
	// driver is set if a deployer pod runs this pass.
	driver *Driver
}

// loadRollout fails if the revision's annotations cannot be read, or are of a later release.
func loadRollout(in Input, target *revision.Revision) (*facts, error) {
	config, err := target.SharedConfig()
	if err != nil {
		return nil, err
	}
	f := &facts{Input: in, target: target, replicas: int(in.Config.Spec.Replicas), settings: &config.Spec.Strategy, strategy: strategyOf(config)}
	plan, mistakes := release.Of(config)
	if len(mistakes) > 0 {
		return nil, fmt.Errorf("the release plan of %s cannot be read: %w", target.Name, mistakes[0])
	}
	f.plan = plan
	f.observed, f.others = countReplicas(in, target)
	f.hookSidecars = config.Annotations[extension.HookSidecarsAnnotation]
	if target.Phase() == revision.New || target.Ignored() {
		f.course, f.stepsSkipped = decideCourse(f, config)
		f.stages = stagesOf(f.strategy, plan, in.Revisions.Serving() == nil, f.course)
		return f, nil
	}
	if f.stored, err = target.State(); err != nil {
		return nil, err
	}
	f.course = f.stored.Course
	if f.stages = stagesOf(f.strategy, plan, f.stored.First, f.course); indexOfStage(f.stages, f.stored.Stage) < 0 {
		return nil, fmt.Errorf("the annotation %s of %s names a stage %q that its strategy lacks", revision.StateAnnotation, target.Name, f.stored.Stage)
	}
	return f, nil
}

// loadSteadyState is for a config whose newest revision has finished. The target is the serving revision, or nil.
func loadSteadyState(in Input) *facts {
	config, err := in.Revisions.Newest().SharedConfig()
	if err != nil {
		config = in.Config
	}
	f := &facts{Input: in, target: in.Revisions.Serving(), settings: &config.Spec.Strategy, strategy: strategyOf(config)}
	if f.target != nil {
		f.replicas = int(in.Config.Spec.SteadyReplicas())
	}
	f.observed, f.others = countReplicas(in, f.target)
	return f
}

func (f *facts) paused() bool { return f.Config.Spec.Paused }

func (f *facts) usesDeployerPod() bool { return f.target.Executor() == extension.Pod }

// usesScript reports whether the user's own program is the deployer.
func (f *facts) usesScript() bool { return f.settings.CustomParams != nil }
