// Package steps reads a rollout's progress through its release plan, for the planner, the server and the plugin.
package steps

import (
	"slices"
	"strconv"
	"strings"

	"github.com/dc-apiserver/dc-apiserver/pkg/release"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// Progress is a revision's plan, and how far it has come in it.
type Progress struct {
	Plan *release.Plan
	revision.State
}

// Of reads the progress of a revision. It is empty if the rollout has not started or cannot be read.
func Of(r *revision.Revision) Progress {
	state, err := r.State()
	if err != nil || r.Phase() == revision.New {
		return Progress{Plan: &release.Plan{}}
	}
	return Progress{PlanOf(r), state}
}

// PlanOf returns the plan that the revision was made with. It is empty if it cannot be read.
func PlanOf(r *revision.Revision) *release.Plan {
	config, err := r.SharedConfig()
	if err != nil {
		return &release.Plan{}
	}
	plan, _ := release.Of(config)
	return plan
}

// Current returns the plan's step that the rollout is at. It checks the number, which users can edit.
func (p Progress) Current() (step release.Step, found bool) {
	if p.Step == nil {
		return release.Step{}, false
	}
	return p.Plan.StepAt(p.Step.Number)
}

// The stage names that code outside the planner needs.
const (
	StagePreflight   = "preflight"
	StageFinalChecks = "checks"
	stagePrefix      = "step-"
)

// stagesBefore can precede the steps. The last two are hooks that only a first rollout has.
var stagesBefore = []string{StagePreflight, "pre", "recreate-pre", "mid"}

// StageName is the name of a step's stage.
func StageName(number int) string { return stagePrefix + strconv.Itoa(number) }

// Remain reports whether a step is under way or still to come.
func Remain(state revision.State) bool {
	return state.Options.Steps && (slices.Contains(stagesBefore, state.Stage) || strings.HasPrefix(state.Stage, stagePrefix))
}

// Approved reports whether someone has approved this very step.
func Approved(approvals []revision.Approval, number int) bool {
	return slices.ContainsFunc(approvals, func(a revision.Approval) bool { return a.Step == number })
}

// Skipped reports whether an approval ends the step regardless of its pods and checks. Number 0 is the preflight.
func Skipped(approvals []revision.Approval, number int) bool {
	return slices.ContainsFunc(approvals, func(a revision.Approval) bool { return a.AllSteps && number > 0 || a.Overrules && a.Step == number })
}

// Overruled reports whether an approval ends the current step or preflight.
func (p Progress) Overruled() bool {
	if p.Step != nil {
		return Skipped(p.Approvals, p.Step.Number)
	}
	return p.Stage == StagePreflight && Skipped(p.Approvals, 0)
}
