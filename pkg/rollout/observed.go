package rollout

import (
	"cmp"
	"fmt"

	"k8s.io/utils/ptr"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/release"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/history"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// observed is the input of one pass, and what is derived from it. It does not change during the pass.
type observed struct {
	Input
	// target is the revision that pods move to, as it is stored, and others are the rest.
	target *revision.Revision
	others revision.List
	// stored is the target's state. It is empty before the rollout starts and after it has ended.
	stored revision.State
	counts fleet
	// replicas follows the config, whereas settings and strategy stay as the revision was created.
	replicas int
	settings *appsv1.DeploymentStrategy
	strategy strategy
	plan     *release.Plan
	stages   []stage
	// entry is the target's in the config's history.
	entry history.Entry
	// options are the stored ones, or those that a New revision would start with. stepsSkipped says why they have no steps.
	options      revision.Options
	stepsSkipped string
	// hookSidecars is the revision's hook-sidecars annotation.
	hookSidecars string
	// deployer is set if a deployer pod runs this pass.
	deployer *DeployerCall
}

// loadRollout fails if the revision's annotations cannot be read, or are of a later release.
func loadRollout(in Input, target *revision.Revision) (*observed, error) {
	config, err := target.SharedConfig()
	if err != nil {
		return nil, err
	}
	o := &observed{Input: in, target: target, replicas: int(in.Config.Spec.Replicas), settings: &config.Spec.Strategy, strategy: strategyOf(config)}
	plan, mistakes := release.Of(config)
	if len(mistakes) > 0 {
		return nil, fmt.Errorf("the release plan of %s cannot be read: %w", target.Name, mistakes[0])
	}
	o.plan, o.entry = plan, entryOf(in, target)
	o.counts, o.others = countReplicas(in, target)
	o.hookSidecars = config.Annotations[extension.HookSidecarsAnnotation]
	if target.Phase() == revision.New || target.Ignored() {
		o.options, o.stepsSkipped = decideOptions(o, config)
		o.stages = stagesOf(config, plan, in.Revisions.Serving() == nil, o.options)
		return o, nil
	}
	if o.stored, err = target.State(); err != nil {
		return nil, err
	}
	o.options = o.stored.Options
	if o.stages = stagesOf(config, plan, o.stored.First, o.options); indexOfStage(o.stages, o.stored.Stage) < 0 {
		return nil, fmt.Errorf("the annotation %s of %s names a stage %q that its strategy lacks", revision.StateAnnotation, target.Name, o.stored.Stage)
	}
	return o, nil
}

// loadSteadyState is for a config in which no rollout is under way. The target is the serving revision, or nil.
func loadSteadyState(in Input) *observed {
	config, err := lastToMove(in.Revisions).SharedConfig()
	if err != nil {
		config = in.Config
	}
	o := &observed{Input: in, target: in.Revisions.Serving(), settings: &config.Spec.Strategy, strategy: strategyOf(config)}
	if o.target != nil {
		o.replicas = int(in.Config.Spec.SteadyReplicas())
	}
	o.counts, o.others = countReplicas(in, o.target)
	return o
}

// lastToMove is the newest revision, or the one before it if that has yet to start. Going back follows its strategy.
func lastToMove(revisions revision.List) *revision.Revision {
	moved := func(r *revision.Revision) bool {
		if r.Phase() != revision.New {
			return true
		}
		state, _ := r.State()
		return !state.EndedAt.IsZero() // It is being retried.
	}
	return cmp.Or(revisions.NewestWhere(moved), revisions.Newest())
}

func entryOf(in Input, r *revision.Revision) history.Entry {
	return ptr.Deref(in.History().Get(r.Number), history.Entry{})
}

func (o *observed) paused() bool { return o.Config.Spec.Paused }

func (o *observed) usesDeployerPod() bool { return o.target.Executor() == extension.Pod }

// usesScript reports whether the user's own program is the deployer.
func (o *observed) usesScript() bool { return o.settings.CustomParams != nil }
