package checks

import (
	"context"
	"errors"
	"math"
	"testing"
	"time"

	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
)

func TestJudge(t *testing.T) {
	query := &Prometheus{Min: new(1.0), Max: new(2.0)}
	for name, test := range map[string]struct {
		values []float64
		want   revision.CheckOutcome
	}{
		"on both bounds":         {[]float64{1, 2}, revision.CheckPassed},
		"one series above":       {[]float64{1, 2.1}, revision.CheckFailed},
		"below":                  {[]float64{0}, revision.CheckFailed},
		"infinite":               {[]float64{math.Inf(1)}, revision.CheckFailed},
		"no series":              {nil, revision.CheckNoData},
		"no requests":            {[]float64{1, math.NaN()}, revision.CheckNoData},
		"a failure beside a NaN": {[]float64{math.NaN(), 3}, revision.CheckFailed},
	} {
		if got := query.judge(test.values); got.Outcome != test.want {
			t.Errorf("%s: got %s (%s), want %s", name, got.Outcome, got.Detail, test.want)
		}
	}
}

// echo fails with the query that it is given.
type echo struct{}

func (echo) Query(_ context.Context, namespace, query string, _ time.Time) ([]Sample, error) {
	return nil, errors.New(namespace + ": " + query)
}

func subject() Subject {
	config := fixture.Config("web")
	config.Namespace = "shop"
	return Subject{Revision: fixture.Revision(config, 2, revision.Running, 1), Previous: fixture.Revision(config, 1, revision.Complete, 1)}
}

func TestMeasureFillsInTheVariables(t *testing.T) {
	query := &Prometheus{Query: "$NAMESPACE ${REVISION}-.* $PREVIOUS"}
	if got := query.Measure(t.Context(), Sources{Prometheus: echo{}}, subject()); got.Outcome != revision.CheckError || got.Detail != "shop: shop web-2-.* web-1" {
		t.Errorf("got %+v", got)
	}
}

func TestInfinityFailsWithOneBound(t *testing.T) {
	for query, value := range map[*Prometheus]float64{{Min: new(0.99)}: math.Inf(1), {Max: new(1.0)}: math.Inf(-1)} {
		if got := query.judge([]float64{value}); got.Outcome != revision.CheckFailed {
			t.Errorf("%g: got %+v", value, got)
		}
	}
}
