package status

import (
	"slices"

	"github.com/dc-apiserver/dc-apiserver/pkg/release/steps"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/traffic"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// StepPhase is how far one step of a rollout has come.
type StepPhase string

// A step that holds the rollout, or at which it ended, has failed.
const (
	StepWaiting StepPhase = "waiting"
	StepCurrent StepPhase = "current"
	StepDone    StepPhase = "done"
	StepFailed  StepPhase = "failed"
)

// StepStatus is one step of a release plan.
type StepStatus struct {
	Number int
	Phase  StepPhase
	// Asks says what the step asks for.
	Asks      string
	Approvals []revision.Approval
}

// Steps lists those of a rollout that takes them.
func Steps(r *revision.Revision, progress steps.Progress, replicas int) (all []StepStatus) {
	if !progress.Options.Steps {
		return nil
	}
	for i, step := range progress.Plan.Steps {
		s := StepStatus{Number: i + 1, Phase: StepWaiting, Asks: steps.Describe(step, replicas)}
		switch current := progress.Step != nil && progress.Step.Number == s.Number; {
		case i < progress.Done():
			s.Phase = StepDone
		case current && (!r.Phase().Active() || progress.Step.Failure != ""):
			s.Phase = StepFailed
		case current:
			s.Phase = StepCurrent
		}
		s.Approvals = slices.DeleteFunc(slices.Clone(progress.Approvals), func(a revision.Approval) bool { return a.Step != s.Number })
		all = append(all, s)
	}
	return all
}

// TrafficOf is a revision's percentage of the requests, while a rollout steers them.
func TrafficOf(revisions revision.List, r *revision.Revision) (percent int, steered bool) {
	steerer := traffic.Steerer(revisions)
	if steerer == nil || steerer.Traffic().Steered == nil {
		return 0, false
	}
	switch share := *steerer.Traffic().Steered; r {
	case steerer:
		return share, true
	case revisions.Serving():
		return 100 - share, true
	}
	return 0, true
}
