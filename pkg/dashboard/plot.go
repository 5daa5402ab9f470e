package dashboard

import (
	"fmt"
	"math"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/dc-apiserver/dc-apiserver/pkg/release/checks"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// plot is a check's series in an SVG of 100 by 100 units, which the style sheet stretches.
type plot struct {
	// New and Serving are SVG paths, and Limits the heights of the check's limits.
	New, Serving string
	Limits       []float64
	Dots         []dot
	// Top and Bottom label the values, and are empty for a check that only passes or fails. Span labels the time.
	Top, Bottom, Span string
	// Legend describes the lines in words.
	Legend []legendEntry
}

type dot struct {
	X, Y   float64
	Failed bool
}

type legendEntry struct{ Class, Text string }

// plotOf takes the seconds that the rollout has lasted. A value that stays the same is not stored again, so each holds until the next.
func plotOf(points []revision.Point, axis checks.Axis, seconds int64) *plot {
	if len(points) == 0 {
		return nil
	}
	first, last := points[0], points[len(points)-1]
	start, end := first.Second, max(seconds, last.Second, first.Second+1)
	low, high := bounds(points, axis)
	x := func(second int64) float64 { return tenths(1 + 98*float64(second-start)/float64(end-start)) }
	y := func(value float64) float64 { return tenths(96 - 92*(value/2-low/2)/(high/2-low/2)) } // Halves cannot overflow.
	digits := 4
	if axis.Min == nil && axis.Max == nil {
		digits = 2 // No limit makes the last digits matter.
	}
	label := func(value float64) string {
		rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', digits, 64), 64) // It has just been written as a number.
		return fmt.Sprint(rounded, axis.Unit)
	}
	p := &plot{Span: duration.HumanDuration(time.Duration(end-start) * time.Second)}
	extend := func(path *string, second int64, value *float64) {
		switch {
		case value == nil:
		case *path == "":
			*path = fmt.Sprintf("M%g %g", x(second), y(*value))
		default:
			*path += fmt.Sprintf("H%gV%g", x(second), y(*value))
		}
	}
	for _, point := range points {
		extend(&p.New, point.Second, point.Value)
		extend(&p.Serving, point.Second, point.Serving)
		if point.Value == nil {
			p.Dots = append(p.Dots, dot{x(point.Second), 50, point.Failed})
		} else if point.Failed {
			p.Dots = append(p.Dots, dot{x(point.Second), y(*point.Value), true})
		}
	}
	extend(&p.New, end, last.Value)
	if extend(&p.Serving, end, last.Serving); p.New == "" {
		return p
	}
	p.Top, p.Bottom = label(high), label(low)
	for _, line := range []struct {
		class, name string
		value       *float64
	}{{"new", "this revision", last.Value}, {"serving", "serving revision", last.Serving}, {"limit", "maximum", axis.Max}, {"limit", "minimum", axis.Min}} {
		if line.value == nil {
			continue
		}
		if p.Legend = append(p.Legend, legendEntry{line.class, line.name + " " + label(*line.value)}); line.class == "limit" {
			p.Limits = append(p.Limits, y(*line.value))
		}
	}
	return p
}

// bounds include the limits. They include zero too, unless the check has a minimum, near which the values then lie.
func bounds(points []revision.Point, axis checks.Axis) (low, high float64) {
	values := []*float64{axis.Min, axis.Max}
	if axis.Min == nil {
		values = append(values, new(0.0))
	}
	for _, point := range points {
		values = append(values, point.Value, point.Serving)
	}
	low, high = math.Inf(1), math.Inf(-1)
	for _, value := range values {
		if value != nil {
			low, high = min(low, *value), max(high, *value)
		}
	}
	if low == high {
		high += max(math.Abs(high)/2, 1)
	}
	return low, high
}

func tenths(value float64) float64 { return math.Round(10*value) / 10 }
