package checks

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/dc-apiserver/dc-apiserver/pkg/release/fields"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

const defaultEvery = 30 * time.Second

// Querier evaluates a PromQL query, and returns the value of each series that the namespace may read.
type Querier interface {
	Values(ctx context.Context, namespace, query string) ([]float64, error)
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

func (q *Prometheus) Measure(ctx context.Context, sources Sources, s Subject) (revision.CheckOutcome, string) {
	// The values are names of objects, which need no quoting.
	query := strings.NewReplacer(
		"$NAMESPACE", s.Namespace, "${NAMESPACE}", s.Namespace, "$REVISION", s.Revision, "${REVISION}", s.Revision, "$PREVIOUS", s.Previous, "${PREVIOUS}", s.Previous,
	).Replace(q.Query)
	values, err := sources.Prometheus.Values(ctx, s.Namespace, query)
	if err != nil {
		return revision.CheckError, err.Error()
	}
	return q.judge(values)
}

// judge gives the outcome for a query's values, one for each series.
func (q *Prometheus) judge(values []float64) (revision.CheckOutcome, string) {
	for _, value := range values {
		switch {
		case q.Max != nil && value > *q.Max:
			return revision.CheckFailed, fmt.Sprintf("%.6g is above the maximum %g", value, *q.Max)
		case q.Min != nil && value < *q.Min:
			return revision.CheckFailed, fmt.Sprintf("%.6g is below the minimum %g", value, *q.Min)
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
