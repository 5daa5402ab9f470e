package revision

import (
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"time"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
)

const (
	// seriesAnnotation holds the values that the checks of one attempt have had.
	seriesAnnotation = extension.Prefix + "check-values"
	// MaxPoints bounds each check's series.
	MaxPoints      = 60
	maxSeriesBytes = 16 << 10
)

// Point is one measurement of a check.
type Point struct {
	// Second counts from the start of the rollout.
	Second int64 `json:"t"`
	// Value is nil for a check that only passes or fails. Serving is the serving revision's value, for a check that compares the two.
	Value   *float64 `json:"v,omitempty"`
	Serving *float64 `json:"s,omitempty"`
	Failed  bool     `json:"f,omitempty"`
}

type storedSeries struct {
	StartedAt time.Time          `json:"startedAt"`
	Checks    map[string][]Point `json:"checks"`
}

// Series returns the points of each check, oldest first. It has none of an earlier attempt.
func (r *Revision) Series() map[string][]Point {
	var stored storedSeries
	state, _ := r.State()
	if text := r.Annotations[seriesAnnotation]; len(text) > maxSeriesBytes || json.Unmarshal([]byte(text), &stored) != nil ||
		r.Phase() == New || !stored.StartedAt.Equal(state.StartedAt) || stored.Checks == nil {
		return map[string][]Point{}
	}
	return stored.Checks
}

// AddPoint appends to a check's series. The series take only the room for annotations that the state and the crash log cannot need.
func (r *Revision) AddPoint(check string, at time.Time, point Point) {
	state, _ := r.State()
	point.Second, point.Value, point.Serving = int64(at.Sub(state.StartedAt)/time.Second), rounded(point.Value), rounded(point.Serving)
	series := r.Series()
	series[check] = append(series[check], point)
	delete(r.Annotations, seriesAnnotation)
	room := apivalidation.TotalAnnotationSizeLimitB - maxStateBytes - 2*maxCrashLogBytes
	for key, value := range r.Annotations {
		room -= len(key) + len(value)
	}
	for limit := MaxPoints; limit > 2; limit /= 2 {
		for name := range series {
			series[name] = thinned(series[name], limit)
		}
		if encoded, err := json.Marshal(storedSeries{state.StartedAt, series}); err == nil && len(encoded) <= min(room, maxSeriesBytes) {
			r.annotate(seriesAnnotation, string(encoded))
			return
		}
	}
}

// rounded keeps four digits, and drops what JSON cannot hold.
func rounded(value *float64) *float64 {
	if value == nil {
		return nil
	}
	short, err := strconv.ParseFloat(strconv.FormatFloat(*value, 'g', 4, 64), 64)
	if err != nil || math.IsNaN(short) || math.IsInf(short, 0) {
		return nil
	}
	return &short
}

// thinned drops the points whose neighbours are closest, so that the rest still spans the whole rollout. It keeps both ends, and drops failures last.
func thinned(points []Point, limit int) []Point {
	for len(points) > limit {
		worth := func(i int) int64 {
			gap := points[i+1].Second - points[i-1].Second
			if points[i].Failed {
				gap += math.MaxInt32
			}
			return gap
		}
		least := 1
		for i := 2; i < len(points)-1; i++ {
			if worth(i) < worth(least) {
				least = i
			}
		}
		points = slices.Delete(points, least, least+1)
	}
	return points
}
