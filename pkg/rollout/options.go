package rollout

import (
	"slices"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/release"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// decideOptions chooses the options of a New revision. skipped says why the plan's steps and checks do not apply, if it has any.
func decideOptions(o *observed, config *appsv1.DeploymentConfig) (options revision.Options, skipped string) {
	options = revision.Options{Immediate: o.entry.Now, Holds: o.plan.Holds}
	options.Preflight = config.Annotations[extension.PreflightAnnotation] == "true" && !options.Immediate && o.replicas > 0 && o.counts.old().specReplicas > 0
	hasSteps := len(o.plan.Steps) > 0 && config.Spec.Strategy.Type == appsv1.DeploymentStrategyTypeRolling
	switch {
	case !hasSteps && !o.plan.HasFinalChecks() || options.Immediate:
	case (o.entry.First || o.Revisions.Serving() == nil) && !o.entry.Required:
		skipped = "no revision serves yet"
	case o.entry.WayBack:
		skipped = "it is the same as " + revision.Name(config.Name, o.entry.BackTo) + ", which was complete"
	case o.replicas == 0:
		skipped = "it has no replicas"
	default:
		options.Steps, options.FinalChecks = hasSteps, o.plan.HasFinalChecks()
	}
	return options, skipped
}

// stagesOf returns the stages of the config's strategy, with those that the options add and without those that they skip.
func stagesOf(config *appsv1.DeploymentConfig, plan *release.Plan, first bool, options revision.Options) []stage {
	stages := strategyOf(config).stages(first)
	if options.Immediate {
		stages = slices.DeleteFunc(stages, func(s stage) bool { return s.info().optional })
	}
	if options.Steps && config.Spec.Strategy.Type == appsv1.DeploymentStrategyTypeRolling {
		shift, before, after := indexOfStage(stages, stageShift), stepStages(plan), []stage(nil)
		if plan.SteersTraffic() {
			before, after = append(before, newPromoteStage()), []stage{newHandBackStage()}
		}
		stages = slices.Concat(stages[:shift], before, stages[shift:shift+1], after, stages[shift+1:])
	}
	if options.FinalChecks {
		stages = slices.Insert(stages, indexOfStage(stages, stageShift)+1, finalChecksStage(plan))
	}
	if options.Preflight {
		stages = slices.Insert(stages, 0, newPreflightStage())
	}
	return stages
}
