package revision_test

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
)

func TestSeriesIsBoundedAndSpansTheRollout(t *testing.T) {
	start := time.Unix(1800000000, 0)
	r := fixture.Revision(fixture.Config("web"), 2, revision.Running, 1)
	r.SetState(revision.State{Start: revision.Start{StartedAt: start}})
	for second := range 1000 {
		r.AddPoint("latency", start.Add(time.Duration(second)*time.Second), revision.Point{Value: new(float64(second) / 3), Failed: second == 501})
	}
	r.AddPoint("ratio", start, revision.Point{Value: new(math.Inf(1)), Failed: true})
	points := r.Series()["latency"]
	if len(points) != revision.MaxPoints || points[0].Second != 0 || *points[len(points)-1].Value != 333 || !slices.ContainsFunc(points, func(p revision.Point) bool { return p.Failed }) {
		t.Fatalf("got %+v, want both ends and the failure", points)
	}
	for i := 1; i < len(points); i++ {
		if gap := points[i].Second - points[i-1].Second; gap > 50 {
			t.Errorf("%d seconds have no point", gap)
		}
	}
	if got := r.Series()["ratio"]; !slices.Equal(got, []revision.Point{{Failed: true}}) {
		t.Errorf("got %+v for an infinite value", got)
	}

	r.Annotations["large"] = strings.Repeat("x", 230<<10)
	if r.AddPoint("latency", start, revision.Point{}); len(r.Series()) > 0 {
		t.Error("the series take the room of the state")
	}
	delete(r.Annotations, "large")
	r.AddPoint("latency", start, revision.Point{})
	if r.SetState(revision.State{Start: revision.Start{StartedAt: start.Add(time.Hour)}}); len(r.Series()) > 0 {
		t.Error("a retry has the series of the last attempt")
	}
}
