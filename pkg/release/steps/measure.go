package steps

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/release/checks"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// retryPeriod is the longest wait for the next measurement in a step that is held or about to end.
const retryPeriod = 30 * time.Second

// shortestPause is the least time after a reading that was not stored. Tenants can edit the revision's times, so those are no bound.
const shortestPause = time.Second

// Measurement asks for one metric to be measured.
type Measurement struct {
	Revision *revision.Revision
	Check    checks.Check
	Subject  checks.Subject
	// ID differs for each measurement.
	ID        string
	NotBefore time.Time

	unstored *Unstored
}

// Reading is the result of a Measurement. At is when it started.
type Reading struct {
	checks.Result
	At time.Time
}

// MayMeasure is a cheap test. If it is false, NextMeasurement has none for the revision.
func MayMeasure(r *revision.Revision) bool {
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

// NextMeasurement returns the measurement that is due first, or nil.
func NextMeasurement(revisions revision.List, pods []*corev1.Pod, replicas int, unstored *Unstored) (next *Measurement) {
	target := revisions.Newest()
	if target == nil || !target.Phase().Active() || target.Cancelled() {
		return nil
	}
	p := Of(target)
	step, found := p.Current()
	if !found || !p.Step.Reached() || replicas == 0 {
		return nil
	}
	subject := checks.Subject{Revision: target, Previous: cmp.Or(revisions.Serving(), target), Pods: pods, Alone: step.Pods.Of(replicas) == replicas}
	if step.Traffic != nil {
		subject.Alone = *step.Traffic == 100
	}
	subject.Alone = subject.Alone || subject.Previous.Status.ReadyReplicas == 0
	if step := fmt.Sprint(target.UID, p.Step.ReachedAt.UnixNano(), p.Step.Number); unstored.step != step {
		*unstored = Unstored{step: step, readAt: map[string]time.Time{}}
	}
	for _, check := range p.Plan.ChecksAt(p.Step.Number) {
		if check.Metric == nil || unstored.awaitsWrite != "" && unstored.awaitsWrite != check.Name {
			continue
		}
		last, earliest := p.Step.Verdict(check.Name), time.Time{}
		if at := unstored.readAt[check.Name]; at.After(last.At) {
			last.At, earliest = at, at.Add(shortestPause)
		}
		due := slices.MaxFunc([]time.Time{dueAt(check.Metric.Schedule().Every, last, p.Step), earliest}, time.Time.Compare)
		if next == nil || due.Before(next.NotBefore) {
			subject.Last = p.Step.Verdict(check.Name)
			next = &Measurement{
				Revision: target, Check: check, Subject: subject, NotBefore: due, unstored: unstored,
				ID: fmt.Sprint(unstored.step, check.Name, last.At.UnixNano()),
			}
		}
	}
	return next
}

// Drop notes a reading that is not stored, so that the next measurement waits for its interval.
func (m *Measurement) Drop(reading Reading) {
	m.unstored.readAt[m.Check.Name], m.unstored.awaitsWrite = reading.At, ""
}

// SetAwaitsWrite keeps the request pending until its answer is stored, whatever else becomes due.
func (m *Measurement) SetAwaitsWrite(awaits bool) {
	if m.unstored.awaitsWrite = ""; awaits {
		m.unstored.awaitsWrite = m.Check.Name
	}
}

func dueAt(every time.Duration, last revision.Verdict, step *revision.Step) time.Time {
	switch {
	case last.At.IsZero() || last.At.Before(step.EndingAt):
		return last.At
	case !step.EndingAt.IsZero() || step.Failure != "":
		return last.At.Add(min(every, retryPeriod))
	}
	return last.At.Add(every)
}

// News is what a reading adds to the stored verdict.
type News int

// From the least to the most important.
const (
	NoNews News = iota
	// NewValue is the same outcome with another value or cause.
	NewValue
	// NewVerdict is another outcome, or the start of the evidence. If later evidence is not stored, the next interval is merely longer.
	NewVerdict
	// LastValue is a pass that the step's end waits for.
	LastValue
	// CountedFailure counts towards the check's tolerate.
	CountedFailure
)

// NewsOf compares a reading with the stored verdict.
func (m *Measurement) NewsOf(reading Reading) News {
	state, _ := m.Revision.State()
	stored, endingAt := state.Step.Verdict(m.Check.Name), state.Step.EndingAt
	switch {
	case reading.Outcome == revision.CheckFailed && stored.Failures <= m.Check.Metric.Schedule().Tolerate:
		return CountedFailure
	case reading.Outcome == revision.CheckPassed && !endingAt.IsZero() && !reading.At.Before(endingAt) && (stored.Outcome != revision.CheckPassed || stored.At.Before(endingAt)):
		return LastValue
	case reading.Outcome != stored.Outcome, stored.Evidence.ServingUntil.IsZero() && !reading.Evidence.ServingUntil.IsZero():
		return NewVerdict
	case revision.AsDetail(reading.Detail) != stored.Detail:
		return NewValue
	}
	return NoNews
}

// FailsByMetric reports whether the revision has a verdict on record that ends its rollout.
func FailsByMetric(r *revision.Revision) bool {
	state, _ := r.State()
	return state.Step != nil && !state.Options.Holds && slices.ContainsFunc(PlanOf(r).Checks, func(check checks.Check) bool {
		return check.Metric != nil && state.Step.Verdict(check.Name).Failures > check.Metric.Schedule().Tolerate
	})
}

// Answered returns the revision with the reading on record.
func (m *Measurement) Answered(reading Reading) *revision.Revision {
	r := m.Revision.Copy()
	state, _ := r.State()
	verdict := state.Step.Verdict(m.Check.Name).Next(reading.Outcome, reading.Detail, reading.At)
	verdict.Evidence = cmp.Or(reading.Evidence, verdict.Evidence)
	state.Step.Record(verdict)
	r.SetState(state)
	if failed := reading.Outcome == revision.CheckFailed; failed || reading.Outcome == revision.CheckPassed || reading.Value != nil {
		r.AddPoint(m.Check.Name, reading.At, revision.Point{Value: reading.Value, Serving: reading.Serving, Failed: failed})
	}
	return r
}
