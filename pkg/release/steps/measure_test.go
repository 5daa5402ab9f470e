package steps

import (
	"testing"
	"time"

	"github.com/dc-apiserver/dc-apiserver/pkg/release/checks"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
)

// atStep is a rollout that has reached a step with the checks a and b, the first of which tolerates one failure.
func atStep(now time.Time, step revision.Step) revision.List {
	r := fixture.Revision(fixture.Config("web", fixture.Release(
		"{steps: [{pods: 1}], checks: [{name: a, prometheus: {query: a, max: 1, tolerate: 1}}, {name: b, prometheus: {query: b, max: 1}}]}")), 1, revision.Running, 1)
	step.Number, step.ReachedAt = 1, now
	r.SetState(revision.State{Position: revision.Position{Stage: StageName(1)}, Requests: revision.Requests{Step: &step}})
	return revision.List{r}
}

func TestNewsOfAReading(t *testing.T) {
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	passed, failed := revision.Verdict{Outcome: revision.CheckPassed, Detail: "0"}, revision.Verdict{Outcome: revision.CheckFailed, Detail: "2"}
	failedTimes := func(count int) revision.Verdict { failed.Failures = count; return failed }
	for name, test := range map[string]struct {
		stored, read revision.Verdict
		ending       bool
		want         News
	}{
		"the first":                  {revision.Verdict{}, passed, false, NewVerdict},
		"the same":                   {passed, passed, false, NoNews},
		"another value":              {passed, revision.Verdict{Outcome: revision.CheckPassed, Detail: "1"}, false, NewValue},
		"no data":                    {passed, revision.Verdict{Outcome: revision.CheckNoData}, false, NewVerdict},
		"the same at the step's end": {passed, passed, true, LastValue},
		"a tolerated failure":        {passed, failed, false, CountedFailure},
		"one too many":               {failedTimes(1), failed, false, CountedFailure},
		"another while it is held":   {failedTimes(2), failed, false, NoNews},
	} {
		test.stored.Check = "a"
		step := revision.Step{Verdicts: []revision.Verdict{test.stored}}
		if test.ending {
			step.EndingAt = now
		}
		if got := NextMeasurement(atStep(now, step), nil, 1, &Unstored{}).NewsOf(Reading{checks.Result{Outcome: test.read.Outcome, Detail: test.read.Detail}, now}); got != test.want {
			t.Errorf("%s: got %d, want %d", name, got, test.want)
		}
	}
}

func TestUnstoredReadings(t *testing.T) {
	now, unstored := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), &Unstored{}
	// A tenant has moved the step's times into the future, which makes every query due at once.
	revisions := atStep(now.Add(time.Hour), revision.Step{EndingAt: now.Add(time.Hour)})
	first := NextMeasurement(revisions, nil, 1, unstored)
	first.Drop(Reading{At: now})
	NextMeasurement(revisions, nil, 1, unstored).Drop(Reading{At: now})
	again := NextMeasurement(revisions, nil, 1, unstored)
	if again.Check.Name != "a" || again.ID == first.ID || again.NotBefore != now.Add(shortestPause) {
		t.Errorf("after two dropped readings, %s is due at %s", again.Check.Name, again.NotBefore)
	}

	again.Drop(Reading{At: now.Add(time.Minute)})
	again.SetAwaitsWrite(true)
	if next := NextMeasurement(revisions, nil, 1, unstored); next.Check.Name != "a" {
		t.Errorf("%s is asked while a failure awaits its write", next.Check.Name)
	}
}
