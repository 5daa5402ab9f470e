package checks

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/promql/parser"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/dc-apiserver/dc-apiserver/pkg/release/fields"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// Compare tests whether the new revision's share of bad requests is over Ratio times the serving revision's.
//
// Of the bad requests in an interval, a revision at exactly that ratio expects a known part. The test multiplies,
// interval by interval, how much likelier the observed part is if the revision is worse still. That product reaches
// failAt for at most one in failAt such revisions, however often it is looked at (Lindon and Malek, arXiv 2011.03567).
type Compare struct {
	// Total and Counted are selectors of counters. Counted has the bad requests, or the good ones if CountsGood.
	Total, Counted string
	CountsGood     bool
	PodLabel       string
	Ratio          float64
	// IgnoreBelow is the share of bad requests under which the new revision never fails.
	IgnoreBelow float64
	MinRequests float64
	Every       time.Duration
}

// worseBy has the alternatives: how many times worse than Ratio the new revision might be.
var worseBy = [len(revision.Evidence{}.Logs)]float64{1.5, 2, 4, 10}

const (
	failAt = 100
	// longestInterval bounds the range of a query. It is also how far back a revision without requests is looked up.
	longestInterval = time.Hour
	// lookback is how old a counter's previous sample may be. A series without one has started from zero.
	lookback = 15 * time.Minute
)

func parseCompare(p *fields.Parser, document []byte, _ Plan, at *field.Path) Check {
	written := struct {
		Total       string          `json:"total"`
		Bad         string          `json:"bad"`
		Good        string          `json:"good"`
		PodLabel    string          `json:"podLabel"`
		Ratio       float64         `json:"ratio"`
		IgnoreBelow json.RawMessage `json:"ignoreBelow"`
		MinRequests uint32          `json:"minRequests"`
		Every       *string         `json:"every"`
	}{PodLabel: "pod", Ratio: 1.5, IgnoreBelow: json.RawMessage("0.001"), MinRequests: 100}
	if !p.Decode(document, &written, at) {
		return Check{}
	}
	c := &Compare{
		Total: written.Total, Counted: written.Bad + written.Good, CountsGood: written.Good != "", PodLabel: written.PodLabel, Ratio: written.Ratio,
		MinRequests: float64(written.MinRequests), Every: p.Duration(written.Every, 3*time.Second, time.Second, longestInterval, at.Child("every")),
	}
	p.Require(written.Total != "", at.Child("total"), "a selector of the counters of all requests")
	p.Require((written.Bad == "") != (written.Good == ""), at, "give either bad or good")
	for _, selector := range [][2]string{{"total", written.Total}, {"bad", written.Bad}, {"good", written.Good}} {
		p.Name(selector[1], selectorProblems, at.Child(selector[0]))
	}
	if !model.LegacyValidation.IsValidLabelName(c.PodLabel) {
		p.Add(field.Invalid(at.Child("podLabel"), c.PodLabel, "must be the name of a label"))
	}
	if c.Ratio < 1 || c.Ratio > 1000 {
		p.Add(field.Invalid(at.Child("ratio"), c.Ratio, "must be from 1 to 1000"))
	}
	text := strings.Trim(string(written.IgnoreBelow), `"`)
	number, isPercentage := strings.CutSuffix(text, "%")
	share, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if isPercentage {
		share /= 100
	}
	if c.IgnoreBelow = share; err != nil || math.IsNaN(share) || share < 0 || share >= 1 {
		p.Add(field.Invalid(at.Child("ignoreBelow"), text, "must be a share under 100%, such as 0.1% or 0.001"))
	}
	return Check{Metric: c, NeedsRequests: true}
}

func selectorProblems(selector string) []string {
	if withVariables(selector, "", "", "") != withVariables(selector, "", "a", "b") {
		return []string{"must not name a revision, because the server adds each revision's pods"}
	}
	if _, err := parser.NewParser(parser.Options{}).ParseMetricSelector(selector); err != nil {
		return []string{fmt.Sprintf(`must be a selector of counters, such as http_requests_total{code=~"5.."}, without sum or rate: %v`, err)}
	}
	return nil
}

func (c *Compare) String() string {
	if c.CountsGood {
		return fmt.Sprintf("compare what %s lacks of %s", c.Counted, c.Total)
	}
	return fmt.Sprintf("compare the share of %s in %s", c.Counted, c.Total)
}

func (c *Compare) Schedule() Schedule { return Schedule{Every: c.Every} }

// weigh adds an interval to the evidence. Both revisions must have had requests in it.
func (c *Compare) weigh(e revision.Evidence, fresh, serving revision.Counts) revision.Evidence {
	expected := c.Ratio * fresh.Total / (c.Ratio*fresh.Total + serving.Total)
	for i, worse := range worseBy {
		e.Logs[i] += fresh.Bad*math.Log(worse) - (fresh.Bad+serving.Bad)*math.Log(worse*expected+1-expected)
	}
	e.New, e.Serving, e.Measured = e.New.Plus(fresh), e.Serving.Plus(serving), true
	return e
}

func (c *Compare) fails(e revision.Evidence) bool {
	logs := e.Logs
	if e.Alone.Total > 0 {
		// The serving revision's past is one fixed sample, so all these requests form one interval with it.
		logs = c.weigh(e, e.Alone, e.Serving).Logs
	}
	var sum float64
	for _, logarithm := range logs {
		sum += math.Exp(logarithm)
	}
	return sum/float64(len(e.Logs)) >= failAt && e.New.Bad >= c.IgnoreBelow*e.New.Total
}

// Measure keeps a failure, so that a rollout that is held does not go on by chance.
func (c *Compare) Measure(ctx context.Context, sources Sources, s Subject) Result {
	if s.Last.Failures > 0 {
		return Result{Outcome: revision.CheckFailed, Detail: s.Last.LastFailure}
	}
	e, lacks, err := c.advance(ctx, &promCounters{Compare: c, prometheus: sources.Prometheus, Subject: s}, s)
	shares := fmt.Sprintf("%s of the requests to %s were bad (%.0f of %.0f), and %s of those to %s (%.0f of %.0f)",
		percent(e.New), s.Revision.Name, e.New.Bad, e.New.Total, percent(e.Serving), s.Previous.Name, e.Serving.Bad, e.Serving.Total)
	switch {
	case err != nil:
		return result(revision.CheckError, "%v", err)
	case c.fails(e):
		return withEvidence(revision.CheckFailed, shares, e)
	case lacks != "":
		return withEvidence(revision.CheckNoData, lacks, e)
	case !e.Measured:
		return withEvidence(revision.CheckNoData, "it has yet to see requests to both revisions in this step", e)
	case e.New.Total < c.MinRequests:
		return withEvidence(revision.CheckNoData, fmt.Sprintf("%s has had %.0f of the %.0f requests that it needs", s.Revision.Name, e.New.Total, c.MinRequests), e)
	case c.CountsGood && e.Serving.Bad == e.Serving.Total && e.New.Bad == e.New.Total:
		return withEvidence(revision.CheckNoData, c.Counted+" counts no request of either revision", e)
	}
	return withEvidence(revision.CheckPassed, shares, e)
}

func withEvidence(outcome revision.CheckOutcome, detail string, e revision.Evidence) Result {
	found := Result{Outcome: outcome, Detail: detail, Evidence: e}
	if e.New.Total > 0 && e.Serving.Total > 0 {
		found.Value, found.Serving = new(100*e.New.Bad/e.New.Total), new(100*e.Serving.Bad/e.Serving.Total)
	}
	return found
}

// Axis is for the shares of bad requests so far.
func (*Compare) Axis() Axis { return Axis{Unit: "%"} }

func percent(counts revision.Counts) string {
	return strconv.FormatFloat(math.Round(1e4*counts.Bad/max(counts.Total, 1))/100, 'f', -1, 64) + "%"
}

// span is an interval on Prometheus' clock, without its start.
type span struct{ from, to time.Time }

// counters is what Prometheus has of both revisions.
type counters interface {
	// scraped returns, for each revision, from when to when its pods were last scraped. It is zero without any series.
	scraped(ctx context.Context) (fresh, serving span, _ error)
	// increase counts the requests in the samples of each span.
	increase(ctx context.Context, fresh, serving span) (_, _ revision.Counts, _ error)
}

// advance takes the evidence up to the newest samples, or says which series it lacks. Its intervals end at the times of samples,
// and not by a clock, so a scrape that is stored late belongs to the next interval.
//
// Pods are scraped at different moments. A new pod's sample counts only once every serving pod has one that is as recent.
// Otherwise an outage of both revisions could show in the new one first, and fail it.
func (c *Compare) advance(ctx context.Context, source counters, s Subject) (e revision.Evidence, lacks string, _ error) {
	e = s.Last.Evidence
	fresh, serving, err := source.scraped(ctx)
	if s.Alone {
		serving = span{fresh.to, fresh.to}
	}
	if e.ServingUntil.IsZero() && !serving.from.IsZero() {
		e.NewUntil, e.ServingUntil = cmp.Or(fresh.to, serving.from), earlier(serving.from, cmp.Or(fresh.from, serving.from))
	}
	const noSeries = "%s has no series for the pods of %s; they may have had no requests yet, or the label %s may not name them"
	switch {
	case err != nil:
		return e, "", err
	case fresh.to.IsZero():
		return e, fmt.Sprintf(noSeries, c.Total, s.Revision.Name, c.PodLabel), nil
	case serving.to.IsZero():
		return e, fmt.Sprintf(noSeries, c.Total, s.Previous.Name, c.PodLabel), nil
	}

	fresh, serving = span{e.NewUntil, earlier(fresh.to, serving.from)}, span{e.ServingUntil, serving.to}
	if s.Alone {
		serving.from = serving.to.Add(-longestInterval)
	}
	if !fresh.to.After(fresh.from) || !serving.to.After(serving.from) {
		return e, "", nil
	}
	ofNew, ofServing, err := source.increase(ctx, fresh, serving)
	if s.Alone {
		ofServing = cmp.Or(e.Serving, ofServing)
	}
	switch {
	case s.Alone && err == nil && ofNew.Total > 0 && ofServing.Total == 0:
		return e, fmt.Sprintf("%s has no requests of %s in the last hour to compare with", c.Total, s.Previous.Name), nil
	case err != nil || ofNew.Total == 0 || ofServing.Total == 0:
		return e, "", err // The interval stays open until both have had requests.
	}
	if e.NewUntil, e.ServingUntil = fresh.to, serving.to; s.Alone {
		e.New, e.Alone, e.Serving, e.Measured = e.New.Plus(ofNew), e.Alone.Plus(ofNew), ofServing, true
		return e, "", nil
	}
	return c.weigh(e, ofNew, ofServing), "", nil
}

func earlier(a, b time.Time) time.Time { return slices.MinFunc([]time.Time{a, b}, time.Time.Compare) }

// Lint has nothing to find: a plan with a bad selector is refused.
func (*Compare) Lint() error { return nil }

func (c *Compare) Try(ctx context.Context, sources Sources, s Subject) Finding {
	q := &promCounters{Compare: c, prometheus: sources.Prometheus, Subject: s}
	series, err := q.ask(ctx, time.Time{}, "count("+q.of(c.Total, s.Revision)+")", "count("+q.of(c.Counted, s.Revision)+")")
	const noSeries = "%s has no series whose label %s names a pod of %s"
	switch {
	case err != nil:
		return Finding{Message: err.Error(), Blocks: true}
	case len(s.Pods) == 0:
	case series[0] == 0:
		return Finding{Message: fmt.Sprintf(noSeries, c.Total, c.PodLabel, s.Revision.Name), Blocks: true}
	case series[1] == 0 && c.CountsGood:
		return Finding{Message: fmt.Sprintf(noSeries, c.Counted, c.PodLabel, s.Revision.Name), Blocks: true}
	case series[1] == 0:
		return Finding{Message: fmt.Sprintf(noSeries+"; unless it has had no bad request yet, the selector is wrong and the check could never fail", c.Counted, c.PodLabel, s.Revision.Name)}
	}
	return Finding{}
}
