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

// provenRevisions is how many of the last complete revisions count as a way back, to which steps do not apply.
const provenRevisions = 3

// decideCourse is for a New revision. skipped says why the plan's steps do not apply, if it has any.
func decideCourse(f *facts, config *appsv1.DeploymentConfig) (course revision.Course, skipped string) {
	course = revision.Course{Immediate: change.Of(config).Now, Holds: f.plan.Holds}
	course.Preflight = config.Annotations[extension.PreflightAnnotation] == "true" && !course.Immediate && f.replicas > 0 && f.observed.old().specReplicas > 0
	switch {
	case len(f.plan.Steps) == 0 || config.Spec.Strategy.Type != appsv1.DeploymentStrategyTypeRolling || course.Immediate:
	case f.Revisions.Serving() == nil:
		skipped = "no revision serves yet"
	case f.replicas == 0:
		skipped = "it has no replicas"
	default:
		if proven := provenAs(f, config); proven != nil {
			return course, "it is the same as " + proven.Name + ", which was complete"
		}
		course.Steps = true
	}
	return course, skipped
}

// provenAs returns the complete revision to which the target goes back, or nil.
func provenAs(f *facts, config *appsv1.DeploymentConfig) *revision.Revision {
	backTo, seen := change.Of(config).BackTo, 0
	return f.others.NewestWhere(func(r *revision.Revision) bool {
		if r.Phase() != revision.Complete {
			return false
		}
		if seen++; seen > provenRevisions && r.Number != backTo {
			return false
		}
		earlier, err := r.Config()
		return err == nil && revision.SameTemplate(config, earlier) && (r.Number == backTo || sameConfiguration(config, earlier, f.target, r))
	})
}

// sameConfiguration compares the data of two revisions with one template: by the names of their copies, and else by what reload has seen.
func sameConfiguration(config, earlier *appsv1.DeploymentConfig, target, r *revision.Revision) bool {
	copies := references.Renames(config.Spec.Template, target.Spec.Template)
	return maps.Equal(copies, references.Renames(earlier.Spec.Template, r.Spec.Template)) &&
		!slices.ContainsFunc(trigger.ChangedSince(config, earlier), func(source references.Object) bool {
			return copies[references.Object{Kind: references.Kind(source.Kind), Name: source.Name}] == ""
		})
}

// stagesOf is the strategy's stages, with what the course adds and leaves out.
func stagesOf(s strategy, plan *release.Plan, first bool, course revision.Course) []stage {
	stages := s.stages(first)
	if course.Immediate {
		stages = slices.DeleteFunc(stages, func(s stage) bool { _, isHook := s.(hookStage); return isHook || s.at().name == stageProve })
	}
	if _, isRolling := s.(rolling); isRolling && course.Steps {
		shift, before, after := indexOfStage(stages, stageShift), stepStages(plan), []stage(nil)
		if plan.SteersTraffic() {
			before, after = append(before, newPromoteStage()), []stage{newHandBackStage()}
		}
		stages = slices.Concat(stages[:shift], before, stages[shift:shift+1], after, stages[shift+1:])
	}
	if course.Preflight {
		stages = slices.Insert(stages, 0, newPreflightStage())
	}
	return stages
}

// isImmediate reports whether the revision is an `undo --now`.
func isImmediate(r *revision.Revision) bool {
	config, err := r.Config()
	return err == nil && change.Of(config).Now
}
