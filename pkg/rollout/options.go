package rollout

import (
	"maps"
	"slices"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/references"
	"github.com/dc-apiserver/dc-apiserver/pkg/release"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision/change"
	"github.com/dc-apiserver/dc-apiserver/pkg/trigger"
)

// provenRevisions is how many of the last complete revisions a rollout can return to without taking the plan's steps.
const provenRevisions = 3

// decideOptions chooses the options of a New revision. skipped says why the plan's steps do not apply, if it has any.
func decideOptions(o *observed, config *appsv1.DeploymentConfig) (options revision.Options, skipped string) {
	options = revision.Options{Immediate: change.Of(config).Now, Holds: o.plan.Holds}
	options.Preflight = config.Annotations[extension.PreflightAnnotation] == "true" && !options.Immediate && o.replicas > 0 && o.counts.old().specReplicas > 0
	switch {
	case len(o.plan.Steps) == 0 || config.Spec.Strategy.Type != appsv1.DeploymentStrategyTypeRolling || options.Immediate:
	case o.Revisions.Serving() == nil:
		skipped = "no revision serves yet"
	case o.replicas == 0:
		skipped = "it has no replicas"
	default:
		if proven := sameCompleteRevision(o, config); proven != nil {
			return options, "it is the same as " + proven.Name + ", which was complete"
		}
		options.Steps = true
	}
	return options, skipped
}

// sameCompleteRevision returns a complete revision with the target's template and configuration, or nil.
func sameCompleteRevision(o *observed, config *appsv1.DeploymentConfig) *revision.Revision {
	backTo, seen := change.Of(config).BackTo, 0
	return o.others.NewestWhere(func(r *revision.Revision) bool {
		if r.Phase() != revision.Complete {
			return false
		}
		if seen++; seen > provenRevisions && r.Number != backTo {
			return false
		}
		earlier, err := r.Config()
		return err == nil && revision.SameTemplate(config, earlier) && (r.Number == backTo || sameConfiguration(config, earlier, o.target, r))
	})
}

// sameConfiguration compares the ConfigMaps and Secrets of two revisions: by the names of their copies, or else by the reload digests.
func sameConfiguration(config, earlier *appsv1.DeploymentConfig, target, r *revision.Revision) bool {
	copies := references.Renames(config.Spec.Template, target.Spec.Template)
	return maps.Equal(copies, references.Renames(earlier.Spec.Template, r.Spec.Template)) &&
		!slices.ContainsFunc(trigger.ChangedSince(config, earlier), func(source references.Object) bool {
			return copies[source] == ""
		})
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
	if options.Preflight {
		stages = slices.Insert(stages, 0, newPreflightStage())
	}
	return stages
}

// isImmediate reports whether the revision is an `undo --now`.
func isImmediate(r *revision.Revision) bool {
	config, err := r.Config()
	return err == nil && change.Of(config).Now
}
