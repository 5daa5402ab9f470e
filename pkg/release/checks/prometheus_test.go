package checks

import (
	"context"
	"errors"
	"math"
	"testing"

	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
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
		if got, detail := query.judge(test.values); got != test.want {
			t.Errorf("%s: got %s (%s), want %s", name, got, detail, test.want)
		}
	}
}

// echo fails with the query that it is given.
type echo struct{}

func (echo) Values(_ context.Context, namespace, query string) ([]float64, error) {
	return nil, errors.New(namespace + ": " + query)
}

func TestMeasureFillsInTheVariables(t *testing.T) {
	query := &Prometheus{Query: "$NAMESPACE ${REVISION}-.* $PREVIOUS"}
	outcome, detail := query.Measure(t.Context(), Sources{Prometheus: echo{}}, Subject{Namespace: "shop", Revision: "web-2", Previous: "web-1"})
	if outcome != revision.CheckError || detail != "shop: shop web-2-.* web-1" {
		t.Errorf("got %s: %s", outcome, detail)
	}
}
