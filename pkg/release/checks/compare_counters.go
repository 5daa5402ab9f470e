package checks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// promCounters asks Prometheus. Each answer comes from one query, so that all its numbers are of the same samples.
type promCounters struct {
	*Compare
	prometheus Querier
	Subject
	// onlyOwnService keeps to what was scraped through the new revision's own Service.
	onlyOwnService bool
}

// serviceLabel is where the Prometheus Operator puts the name of the Service through which it has found a pod.
const serviceLabel = "service"

// of narrows a selector to a revision's pods. The pods of a revision that is compared by its past are gone, and are found by their names' form.
func (q *promCounters) of(selector string, r *revision.Revision) string {
	var names []string
	for _, pod := range q.Pods {
		if r.Runs(pod) {
			names = append(names, regexp.QuoteMeta(pod.Name))
		}
	}
	pattern := strings.Join(names, "|")
	if q.Alone && r == q.Previous || len(names) == 0 {
		prefix := r.Name + "-"
		pattern = regexp.QuoteMeta(prefix[:min(len(prefix), generatedPrefixLength)]) + "[a-z0-9]{5}"
	}
	matchers, err := parser.NewParser(parser.Options{}).ParseMetricSelector(withVariables(selector, r.Namespace, "", ""))
	utilruntime.Must(err) // The plan's parser has checked it.
	if q.onlyOwnService && r == q.Revision {
		matchers = append(matchers, labels.MustNewMatcher(labels.MatchEqual, serviceLabel, r.Name))
	}
	return (&parser.VectorSelector{LabelMatchers: append(matchers, labels.MustNewMatcher(labels.MatchRegexp, q.PodLabel, pattern))}).String()
}

// generatedPrefixLength is how much of metadata.generateName a name keeps.
const generatedPrefixLength = 58

// ask returns one value for each expression, or zero if it has no series.
func (q *promCounters) ask(ctx context.Context, at time.Time, expressions ...string) ([]float64, error) {
	var parts []string
	for i, expression := range expressions {
		parts = append(parts, fmt.Sprintf(`label_replace(%s, %q, "%d", "", "")`, expression, PartLabel, i))
	}
	samples, err := q.prometheus.Query(ctx, q.Revision.Namespace, strings.Join(parts, " or "), at)
	values := make([]float64, len(expressions))
	for _, sample := range samples {
		i, unknown := strconv.Atoi(sample.Part)
		if unknown != nil || i < 0 || i >= len(values) || math.IsNaN(sample.Value) || sample.Value < 0 || sample.Value > 1e15 {
			return values, errors.New("the selectors must match only counters")
		}
		values[i] = sample.Value
	}
	return values, err
}

// scraped also chooses the new revision's series. A ServiceMonitor finds its pods twice, through the user's Service
// and through the revision's own. The second counts if there is one, because the first may begin to lead to them at a later step.
func (q *promCounters) scraped(ctx context.Context) (fresh, serving span, _ error) {
	selectors := []string{q.of(q.Total, q.Previous), q.of(q.Total, q.Revision)}
	q.onlyOwnService = true
	var expressions []string
	for _, selector := range append(selectors, q.of(q.Total, q.Revision)) {
		byPod := fmt.Sprintf("(max by (%s) (timestamp(%s)))", q.PodLabel, selector)
		expressions = append(expressions, "min"+byPod, "max"+byPod)
	}
	seconds, err := q.ask(ctx, time.Time{}, expressions...)
	var times [6]time.Time
	for i, value := range seconds {
		if value > 0 && value < math.MaxUint32 {
			times[i] = time.UnixMilli(int64(math.Round(value * 1000))).UTC()
		}
	}
	serving, all, own := span{times[0], times[1]}, span{times[2], times[3]}, span{times[4], times[5]}
	q.onlyOwnService = own != span{}
	return cmp.Or(own, all), serving, err
}

func (q *promCounters) increase(ctx context.Context, fresh, serving span) (_, _ revision.Counts, _ error) {
	// PromQL's increase() extrapolates, and misses the first sample of a series. A counter that has fallen was reset.
	exact := func(selector string, r *revision.Revision, within span) string {
		length, ago := min(within.to.Sub(within.from), longestInterval).Milliseconds(), serving.to.Sub(within.to).Milliseconds()
		last := fmt.Sprintf("last_over_time(%s[%dms]%s)", q.of(selector, r), length, offset(ago))
		before := fmt.Sprintf("last_over_time(%s[%dms]%s)", q.of(selector, r), lookback.Milliseconds(), offset(ago+length))
		return fmt.Sprintf("sum(%s - %s >= 0 or %[1]s)", last, before)
	}
	values, err := q.ask(ctx, serving.to,
		exact(q.Total, q.Revision, fresh), exact(q.Counted, q.Revision, fresh), exact(q.Total, q.Previous, serving), exact(q.Counted, q.Previous, serving))
	counts := func(total, counted float64) revision.Counts {
		if q.CountsGood {
			return revision.Counts{Total: total, Bad: max(total-counted, 0)}
		}
		return revision.Counts{Total: total, Bad: min(counted, total)}
	}
	return counts(values[0], values[1]), counts(values[2], values[3]), err
}

func offset(milliseconds int64) string {
	if milliseconds == 0 {
		return ""
	}
	return fmt.Sprintf(" offset %dms", milliseconds)
}
