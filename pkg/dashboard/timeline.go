package dashboard

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/dc-apiserver/dc-apiserver/pkg/release/history"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/steps"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/status"
)

// milestone is one entry of a rollout's timeline.
type milestone struct {
	Title string
	Phase status.StepPhase
	Notes []string
}

var hookPhases = map[status.HookPhase]status.StepPhase{
	status.HookWaiting: status.StepWaiting, status.HookRunning: status.StepCurrent, status.HookDone: status.StepDone, status.HookFailed: status.StepFailed, status.HookIgnored: status.StepFailed,
}

// timelineOf has the wait before the start, the hooks, the steps and the outcome.
func timelineOf(o observed, r *revision.Revision) []milestone {
	progress, entry := o.history.Progress(r), cmp.Or(o.history.Get(r.Number), &history.Entry{})
	if r.Phase() == revision.New {
		// These are the steps that it will take.
		progress = steps.Progress{Plan: steps.PlanOf(r)}
		progress.Options.Steps, progress.Stage = !entry.SkipsSteps(), steps.StagePreflight
	}
	all, after := []milestone{startOf(r, entry)}, []milestone(nil)
	if r.Phase() != revision.New {
		for _, hook := range status.Hooks(r) {
			m := milestone{Title: "The hook " + hook.Name, Phase: hookPhases[hook.Phase]}
			if hook.Phase == status.HookIgnored {
				m.Notes = []string{"It failed, and its policy is Ignore"}
			}
			if strings.HasSuffix(hook.Name, "post") {
				after = append(after, m)
			} else {
				all = append(all, m)
			}
		}
	}
	for _, step := range status.Steps(r, progress, int(o.config.Spec.Replicas)) {
		all = append(all, stepOf(step, progress, entry))
	}
	all = append(all, after...)
	return append(all, endOf(o, r, slices.ContainsFunc(all, func(m milestone) bool { return m.Phase == status.StepCurrent || m.Phase == status.StepWaiting })))
}

func startOf(r *revision.Revision, entry *history.Entry) milestone {
	start := milestone{Title: "Start", Phase: status.StepDone}
	if state, _ := r.State(); r.Phase() == revision.New {
		start.Phase = status.StepCurrent
	} else if !state.StartedAt.IsZero() {
		start.Notes = append(start.Notes, state.StartedAt.Local().Format("Mon 2 Jan, 15:04:05 MST"))
	}
	if len(entry.Policies.Names) > 0 {
		start.Notes = append(start.Notes, "Under the ReleasePolicy "+entry.Policies.String())
	}
	start.Notes = append(start.Notes, approvalsAt(0, r.Phase().Active(), entry)...)
	return start
}

func approvalsAt(step int, onlyValid bool, entry *history.Entry) (notes []string) {
	for _, approval := range entry.Approvals {
		if approval.Step == step && (!onlyValid || !approval.Expired) {
			notes = append(notes, approval.String())
		}
	}
	return notes
}

func stepOf(step status.StepStatus, progress steps.Progress, entry *history.Entry) milestone {
	m := milestone{Title: fmt.Sprint("Step ", step.Number), Phase: step.Phase, Notes: append([]string{step.Asks}, approvalsAt(step.Number, progress.EndedAt.IsZero(), entry)...)}
	switch left := progress.TimeLeft(time.Now()); {
	case step.Phase == status.StepFailed && progress.Step.Failure != "":
		m.Notes = append(m.Notes, progress.Step.Failure)
	case step.Phase != status.StepCurrent:
	case progress.Step.AwaitsApproval:
		m.Notes = append(m.Notes, "Waits for approval")
	case left > 0:
		m.Notes = append(m.Notes, duration.HumanDuration(left.Round(time.Second))+" left")
	}
	return m
}

func endOf(o observed, r *revision.Revision, othersRemain bool) milestone {
	switch outcome := status.BiographyOf(o.history, o.revisions, r).Outcome; {
	case r.Phase() == revision.Complete:
		return milestone{"Rolled out", status.StepDone, []string{"After " + status.TimeTaken(r)}}
	case r.Phase() == revision.Failed && r.Cancelled():
		return milestone{"Cancelled", status.StepFailed, []string{outcome}}
	case r.Phase() == revision.Failed:
		return milestone{"Failed", status.StepFailed, []string{outcome}}
	case othersRemain || steps.Of(r).Step != nil && steps.Of(r).Stage != steps.StageFinalChecks:
		return milestone{Title: "All pods", Phase: status.StepWaiting}
	}
	return milestone{Title: "All pods", Phase: status.StepCurrent}
}
