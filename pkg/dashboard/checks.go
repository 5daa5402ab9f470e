package dashboard

import (
	"cmp"
	"strconv"
	"time"

	"github.com/dc-apiserver/dc-apiserver/pkg/release/checks"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/steps"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

type checkView struct {
	Name, Kind, Does string
	Tone             tone
	Outcome, Detail  string
	// Plot is nil until the check has been measured.
	Plot *plot
}

var outcomeTones = map[revision.CheckOutcome]tone{revision.CheckPassed: good, revision.CheckFailed: bad, revision.CheckError: waiting}

func checksOf(o observed, r *revision.Revision) (views []checkView) {
	progress, series := o.history.Progress(r), r.Series()
	if r.Phase() != revision.New && !progress.Options.Steps && !progress.Options.FinalChecks {
		return nil // It skips them, as a first rollout and a way back do.
	}
	end := int64(cmp.Or(progress.EndedAt, time.Now()).Sub(progress.StartedAt) / time.Second)
	for _, check := range steps.PlanOf(r).Checks {
		verdict := cmp.Or(progress.Step, &revision.Step{}).Verdict(check.Name)
		view := checkView{
			Name: check.Name, Kind: check.Kind, Does: check.Describe(), Tone: cmp.Or(outcomeTones[verdict.Outcome], quiet), Outcome: cmp.Or(string(verdict.Outcome), "not run"), Detail: verdict.Detail,
		}
		// A rollout that is past its steps no longer has their verdicts.
		if passed := progress.Step == nil && r.Phase() != revision.New && !steps.Remain(progress.State); passed && steps.Skipped(progress.Approvals, len(progress.Plan.Steps)+1) {
			view.Outcome = "skipped"
		} else if passed && (r.Phase() == revision.Complete || progress.Options.Steps) {
			view.Tone, view.Outcome = quiet, "finished"
		}
		var axis checks.Axis
		if plotted, has := check.Metric.(checks.Plotted); has {
			axis = plotted.Axis()
		}
		view.Plot = plotOf(series[check.Name], axis, end)
		if _, err := strconv.ParseFloat(view.Detail, 64); err == nil && view.Plot != nil {
			view.Detail = "" // The legend has that value.
		}
		views = append(views, view)
	}
	return views
}
