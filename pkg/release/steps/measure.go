package steps

import (
	"fmt"
	"math"
	"slices"
	"time"

	"k8s.io/utils/ptr"

	"github.com/dc-apiserver/dc-apiserver/pkg/release"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// retryPeriod is the longest wait for the next try of a query whose step has nothing else left to do.
const retryPeriod = 30 * time.Second

// shortestPause follows a reading that was not stored, whatever times the revision has. Tenants can edit those.
const shortestPause = time.Second

// QueryRequest is the next query of a step's checks.
type QueryRequest struct {
	Revision *revision.Revision
	Check    release.Check
	// Text has the variables filled in.
	Text string
	// ID differs for each query.
	ID        string
	NotBefore time.Time

	unstored *Unstored
}

// Reading is the answer to a query. At is when it was asked.
type Reading struct {
	Outcome revision.CheckOutcome
	Detail  string
	At      time.Time
}

// MayQuery is false for a revision for which NextQuery surely has none.
func MayQuery(r *revision.Revision) bool {
	state, _ := r.State()
	return state.Step.Reached()
}

// Unstored is what the server remembers of one step's readings, beyond what the revision has. The zero value is ready.
type Unstored struct {
	step string
	// readAt has, for each check, the time of its last reading that was not worth a write.
	readAt map[string]time.Time
	// awaitsWrite names a check whose failure has yet to be stored. No other is asked meanwhile.
	awaitsWrite string
}

// NextQuery returns the query that is due first, or nil.
func NextQuery(revisions revision.List, replicas int, unstored *Unstored) (next *QueryRequest) {
	target := revisions.Newest()
	if target == nil || !target.Phase().Active() || target.Cancelled() {
		return nil
	}
	p := Of(target)
	if step, found := p.Current(); !found || !p.Step.Reached() || step.Pods.Of(replicas) == 0 {
		return nil
	}
	if step := fmt.Sprint(target.UID, p.Step.ReachedAt.UnixNano(), p.Step.Number); unstored.step != step {
		*unstored = Unstored{step: step, readAt: map[string]time.Time{}}
	}
	for _, check := range p.Plan.Checks {
		if check.Query == nil || unstored.awaitsWrite != "" && unstored.awaitsWrite != check.Name {
			continue
		}
		last, earliest := p.Step.Verdict(check.Name), time.Time{}
		if at := unstored.readAt[check.Name]; at.After(last.At) {
			last.At, earliest = at, at.Add(shortestPause)
		}
		due := slices.MaxFunc([]time.Time{dueAt(check.Query, last, p.Step), earliest}, time.Time.Compare)
		if next == nil || due.Before(next.NotBefore) {
			next = &QueryRequest{
				Revision: target, Check: check, NotBefore: due, unstored: unstored,
				Text: check.Query.Expand(target.Namespace, target.Name, ptr.Deref(revisions.Serving(), *target).Name),
				ID:   fmt.Sprint(unstored.step, check.Name, last.At.UnixNano()),
			}
		}
	}
	return next
}

// Drop notes a reading that is not stored, so that the next query comes at its time.
func (q *QueryRequest) Drop(reading Reading) {
	q.unstored.readAt[q.Check.Name], q.unstored.awaitsWrite = reading.At, ""
}

// SetAwaitsWrite keeps the request pending until its answer is stored, whatever else becomes due.
func (q *QueryRequest) SetAwaitsWrite(awaits bool) {
	if q.unstored.awaitsWrite = ""; awaits {
		q.unstored.awaitsWrite = q.Check.Name
	}
}

func dueAt(query *release.Query, last revision.Verdict, step *revision.Step) time.Time {
	switch {
	case last.At.IsZero() || last.At.Before(step.EndingAt):
		return last.At
	case !step.EndingAt.IsZero() || step.Failure != "":
		return last.At.Add(min(query.Every, retryPeriod))
	}
	return last.At.Add(query.Every)
}

// News is what a reading adds to the stored verdict.
type News int

// From the least to the most important.
const (
	NoNews News = iota
	// NewValue is the same outcome with another value or cause.
	NewValue
	// NewVerdict is another outcome.
	NewVerdict
	// LastValue is a pass that the step's end waits for.
	LastValue
	// CountedFailure counts towards the check's tolerate.
	CountedFailure
)

// NewsOf compares a reading with the stored verdict.
func (q *QueryRequest) NewsOf(reading Reading) News {
	state, _ := q.Revision.State()
	stored, endingAt := state.Step.Verdict(q.Check.Name), state.Step.EndingAt
	switch {
	case reading.Outcome == revision.CheckFailed && stored.Failures <= q.Check.Query.Tolerate:
		return CountedFailure
	case reading.Outcome == revision.CheckPassed && !endingAt.IsZero() && !reading.At.Before(endingAt) && (stored.Outcome != revision.CheckPassed || stored.At.Before(endingAt)):
		return LastValue
	case reading.Outcome != stored.Outcome:
		return NewVerdict
	case revision.AsDetail(reading.Detail) != stored.Detail:
		return NewValue
	}
	return NoNews
}

// FailsByQuery reports whether the revision has a verdict on record that ends its rollout.
func FailsByQuery(r *revision.Revision) bool {
	state, _ := r.State()
	return state.Step != nil && !state.Course.Holds && slices.ContainsFunc(PlanOf(r).Checks, func(check release.Check) bool {
		return check.Query != nil && state.Step.Verdict(check.Name).Failures > check.Query.Tolerate
	})
}

// Answered returns the revision with the reading on record.
func (q *QueryRequest) Answered(reading Reading) *revision.Revision {
	r := q.Revision.Copy()
	state, _ := r.State()
	state.Step.Record(state.Step.Verdict(q.Check.Name).Next(reading.Outcome, reading.Detail, reading.At))
	r.SetState(state)
	return r
}

// Judge gives the outcome of a query's values, one for each series.
func Judge(query *release.Query, values []float64) (revision.CheckOutcome, string) {
	for _, value := range values {
		switch {
		case query.Max != nil && value > *query.Max:
			return revision.CheckFailed, fmt.Sprintf("%.6g is above the maximum %g", value, *query.Max)
		case query.Min != nil && value < *query.Min:
			return revision.CheckFailed, fmt.Sprintf("%.6g is below the minimum %g", value, *query.Min)
		}
	}
	switch {
	case len(values) == 0:
		return revision.CheckNoData, "the query returns no series; the pods may have had no requests yet, or its labels may be wrong; it sees only the series of its own namespace"
	case slices.ContainsFunc(values, math.IsNaN):
		return revision.CheckNoData, "the query returns NaN, as a ratio does while there are no requests"
	case len(values) == 1:
		return revision.CheckPassed, fmt.Sprintf("%.6g", values[0])
	}
	return revision.CheckPassed, fmt.Sprintf("%.6g to %.6g in %d series", slices.Min(values), slices.Max(values), len(values))
}
