package steps

import (
	"math"
	"testing"

	"github.com/dc-apiserver/dc-apiserver/internal/release"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

func TestJudge(t *testing.T) {
	query := &release.Query{Min: new(1.0), Max: new(2.0)}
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
		if got, detail := Judge(query, test.values); got != test.want {
			t.Errorf("%s: got %s (%s), want %s", name, got, detail, test.want)
		}
	}
}
