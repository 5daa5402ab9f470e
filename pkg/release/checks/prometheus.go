package checks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/prometheus/promql/parser"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/dc-apiserver/dc-apiserver/pkg/release/fields"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

const defaultEvery = 30 * time.Second

// Querier evaluates a PromQL query over the series that a namespace may read. The zero time means now.
type Querier interface {
	Query(ctx context.Context, namespace, query string, at time.Time) ([]Sample, error)
}

// Sample is the value of one series.
type Sample struct {
	// Part is its label PartLabel, by which one query can answer several questions.
	Part  string
	Value float64
}

// PartLabel is the only label that a Querier returns.
const PartLabel = "dc_apiserver_part"

// ParseQuery parses PromQL without its experimental functions, since info() reads series that no selector names.
func ParseQuery(query string) (parser.Expr, error) {
	expression, err := parser.NewParser(parser.Options{}).ParseExpr(query)
	if err != nil {
		return nil, fmt.Errorf("the query is not PromQL: %w", err)
	}
	return expression, nil
}

// Prometheus compares the values of a query with bounds.
type Prometheus struct {
	Query    string
	Min, Max *float64
	Repeats  Schedule
}

func parsePrometheus(p *fields.Parser, document []byte, _ Plan, at *field.Path) Check {
	var written struct {
		Query    string   `json:"query"`
		Min      *float64 `json:"min"`
		Max      *float64 `json:"max"`
		Every    *string  `json:"every"`
		Tolerate uint16   `json:"tolerate"`
	}
	if !p.Decode(document, &written, at) {
		return Check{}
	}
	p.Require(strings.TrimSpace(written.Query) != "", at.Child("query"), "")
	p.Require(written.Min != nil || written.Max != nil, at, "give min, max or both")
	if written.Min != nil && written.Max != nil && *written.Min > *written.Max {
		p.Add(field.Invalid(at.Child("min"), *written.Min, "must not be above max"))
	}
	every := p.Duration(written.Every, defaultEvery, time.Second, fields.LongestWait, at.Child("every"))
	return Check{Metric: &Prometheus{Query: written.Query, Min: written.Min, Max: written.Max, Repeats: Schedule{every, int(written.Tolerate)}}}
}

func (q *Prometheus) String() string { return q.Query }

func (q *Prometheus) Schedule() Schedule { return q.Repeats }

// withVariables fills in the names of objects, which need no quoting.
func withVariables(query, namespace, revisionName, previous string) string {
	return strings.NewReplacer(
		"$NAMESPACE", namespace, "${NAMESPACE}", namespace, "$REVISION", revisionName, "${REVISION}", revisionName, "$PREVIOUS", previous, "${PREVIOUS}", previous,
	).Replace(query)
}

func (q *Prometheus) values(ctx context.Context, sources Sources, s Subject) (values []float64, _ error) {
	samples, err := sources.Prometheus.Query(ctx, s.Revision.Namespace, withVariables(q.Query, s.Revision.Namespace, s.Revision.Name, s.Previous.Name), time.Time{})
	for _, sample := range samples {
		values = append(values, sample.Value)
	}
	return values, err
}

func (q *Prometheus) Measure(ctx context.Context, sources Sources, s Subject) Result {
	values, err := q.values(ctx, sources, s)
	if err != nil {
		return result(revision.CheckError, "%v", err)
	}
	verdict := q.judge(values)
	if len(values) > 0 {
		verdict.Value = new(slices.MaxFunc(values, func(a, b float64) int { return cmp.Compare(q.excess(a), q.excess(b)) }))
	}
	return verdict
}

// excess is highest for the value that is closest to a limit, or furthest beyond it.
func (q *Prometheus) excess(value float64) float64 {
	return max(value-ptr.Deref(q.Max, math.Inf(1)), ptr.Deref(q.Min, math.Inf(-1))-value)
}

func (q *Prometheus) Axis() Axis { return Axis{Min: q.Min, Max: q.Max} }

func (q *Prometheus) Lint() error {
	expression, err := ParseQuery(withVariables(q.Query, "namespace", "revision", "previous"))
	if err == nil && expression.Type() != parser.ValueTypeVector && expression.Type() != parser.ValueTypeScalar {
		return ErrNotANumber
	}
	return err
}

// ErrNotANumber is the error for a query that returns a range or a string.
var ErrNotANumber = errors.New("the query must return one number for each series, and not a range; wrap it in a function such as rate")

func (q *Prometheus) Try(ctx context.Context, sources Sources, s Subject) Finding {
	values, err := q.values(ctx, sources, s)
	switch verdict := q.judge(values); {
	case err != nil:
		return Finding{Message: err.Error(), Blocks: true}
	case verdict.Outcome == revision.CheckPassed || len(s.Pods) == 0:
		return Finding{}
	case verdict.Outcome == revision.CheckFailed:
		return Finding{Message: fmt.Sprintf("%s would fail it now: %s", s.Revision.Name, verdict.Detail)}
	default:
		return Finding{Message: fmt.Sprintf("for %s, %s", s.Revision.Name, verdict.Detail), Blocks: len(values) == 0}
	}
}

// judge gives the outcome for a query's values, one for each series.
func (q *Prometheus) judge(values []float64) Result {
	for _, value := range values {
		switch {
		case q.Max != nil && value > *q.Max:
			return result(revision.CheckFailed, "%.6g is above the maximum %g", value, *q.Max)
		case q.Min != nil && value < *q.Min:
			return result(revision.CheckFailed, "%.6g is below the minimum %g", value, *q.Min)
		case math.IsInf(value, 0):
			return result(revision.CheckFailed, "the query returns %g, as a division by zero does", value)
		}
	}
	switch {
	case len(values) == 0:
		return result(revision.CheckNoData, "the query returns no series; the pods may have had no requests yet, or its labels may be wrong; it sees only the series of its own namespace")
	case slices.ContainsFunc(values, math.IsNaN):
		return result(revision.CheckNoData, "the query returns NaN, as a ratio does while there are no requests")
	case len(values) == 1:
		return result(revision.CheckPassed, "%.6g", values[0])
	}
	return result(revision.CheckPassed, "%.6g to %.6g in %d series", slices.Min(values), slices.Max(values), len(values))
}
