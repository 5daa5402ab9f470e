package checks

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"sort"
	"testing"
	"time"

	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

var defaults = &Compare{Total: "requests", Counted: "errors", PodLabel: "pod", Ratio: 1.5, IgnoreBelow: 0.001, MinRequests: 100}

// poisson counts the arrivals of a process in a unit of time.
func poisson(random *rand.Rand, mean float64) (count float64) {
	for at := random.ExpFloat64(); at < mean; at += random.ExpFloat64() {
		count++
	}
	return count
}

func requests(random *rand.Rand, mean, badShare float64) revision.Counts {
	bad, good := poisson(random, mean*badShare), mean*(1-badShare)
	if good < 100 {
		return revision.Counts{Total: bad + poisson(random, good), Bad: bad}
	}
	return revision.Counts{Total: bad + math.Round(good+random.NormFloat64()*math.Sqrt(good)), Bad: bad}
}

// shares gives the serving and the new revision's shares of bad requests at a second of the release.
type shares func(random *rand.Rand, second int) (serving, fresh float64)

func steady(serving, fresh float64) shares {
	return func(*rand.Rand, int) (float64, float64) { return serving, fresh }
}

func outage(from, to int) shares {
	return func(_ *rand.Rand, second int) (float64, float64) {
		if from <= second && second < to {
			return 1, 1
		}
		return 0.001, 0.001
	}
}

// Each release has 100 requests a second for 10 minutes, and is looked at every 10 seconds. docs/checks.md has the figures.
func TestStatistic(t *testing.T) {
	const releases = 2000
	bursts := func(random *rand.Rand, _ int) (float64, float64) {
		share := 0.02 * random.ExpFloat64()
		return share, share
	}
	for name, c := range map[string]struct {
		shares shares
		// grows says that the new revision's 5% of the requests become 50% at half time.
		grows bool
		// least and most bound the percentage of the releases that are stopped, and seconds the median time of a stop.
		least, most float64
		seconds     int
	}{
		"0.5%, the same":                   {shares: steady(0.005, 0.005), most: 0.2},
		"0.1%, the same, and an outage":    {shares: outage(200, 260), most: 0.2},
		"2%, the same in bursts":           {shares: bursts, most: 1.5},
		"0.5%, at the edge of the ratio":   {shares: steady(0.005, 0.0075), most: 1.5},
		"10%, at the edge of the ratio":    {shares: steady(0.1, 0.15), most: 1.5},
		"2%, at the edge as a step grows":  {shares: steady(0.02, 0.03), grows: true, most: 1.5},
		"none, and less than is worth one": {shares: steady(0, 0.0001), grows: true, most: 0.5},
		"0.05% and 0.5%":                   {shares: steady(0.0005, 0.005), least: 92, most: 100, seconds: 250},
		"0.5% and 2%":                      {shares: steady(0.005, 0.02), least: 99, most: 100, seconds: 200},
		"0.5% and 20%":                     {shares: steady(0.005, 0.2), least: 100, most: 100, seconds: 10},
	} {
		random, stops := rand.New(rand.NewPCG(1, 2)), []int{}
		for range releases {
			var e revision.Evidence
			for second := 0; second < 600; second += 10 {
				toNew := 50.0
				if c.grows && second >= 300 {
					toNew = 500
				}
				serving, fresh := c.shares(random, second)
				if e = defaults.weigh(e, requests(random, toNew, fresh), requests(random, 1000-toNew, serving)); defaults.fails(e) {
					stops = append(stops, second+10)
					break
				}
			}
		}
		slices.Sort(stops)
		stopped, median := 100*float64(len(stops))/releases, append(stops, 0)[len(stops)/2]
		if t.Logf("%s: %.2f%% are stopped, in a median of %d s", name, stopped, median); stopped < c.least || stopped > c.most || c.seconds > 0 && median > c.seconds {
			t.Errorf("%s: want %g%% to %g%%, within %d s", name, c.least, c.most, c.seconds)
		}
	}
}

// scrapes is a Prometheus that scrapes each pod every 30 seconds, at a moment of its own, and stores each sample some seconds late.
type scrapes struct {
	// pods has the new revision's first.
	pods     [][]scrape
	now, lag int
}

// scrape has the requests since the previous one.
type scrape struct {
	second int
	revision.Counts
}

func at(second int) time.Time { return time.Unix(1e9+int64(second), 0).UTC() }

func newScrapes(random *rand.Rand, of shares) *scrapes {
	s := &scrapes{pods: make([][]scrape, 2+random.IntN(4)), lag: random.IntN(45)}
	for i := range s.pods {
		var since revision.Counts
		for second, phase := -90, random.IntN(30); second < 600; second++ {
			share, fresh := of(random, second)
			if i == 0 {
				share = fresh
			}
			if since = since.Plus(requests(random, 10, share)); (second+90)%30 == phase {
				s.pods[i], since = append(s.pods[i], scrape{second, since}), revision.Counts{}
			}
		}
	}
	return s
}

func (s *scrapes) stored(pod int) []scrape {
	return s.pods[pod][:sort.Search(len(s.pods[pod]), func(i int) bool { return s.pods[pod][i].second+s.lag > s.now })]
}

func (s *scrapes) scraped(context.Context) (fresh, serving span, _ error) {
	var last []int
	for pod := range s.pods {
		last = append(last, s.stored(pod)[len(s.stored(pod))-1].second)
	}
	return span{at(last[0]), at(last[0])}, span{at(slices.Min(last[1:])), at(slices.Max(last[1:]))}, nil
}

func (s *scrapes) increase(_ context.Context, fresh, serving span) (ofNew, ofServing revision.Counts, _ error) {
	for pod := range s.pods {
		within, sum := serving, &ofServing
		if pod == 0 {
			within, sum = fresh, &ofNew
		}
		for _, sample := range s.stored(pod) {
			if at(sample.second).After(within.from) && !at(sample.second).After(within.to) {
				*sum = sum.Plus(sample.Counts)
			}
		}
	}
	return ofNew, ofServing, nil
}

// watch looks every 3 seconds, and keeps nothing between two looks but what a verdict stores.
func (s *scrapes) watch(t *testing.T, subject Subject) (_ revision.Evidence, failed bool) {
	for s.now = 0; s.now < 600 && !failed; s.now += 3 {
		e, _, err := defaults.advance(t.Context(), s, subject)
		stored, encodeErr := json.Marshal(e)
		subject.Last.Evidence, failed = revision.Evidence{}, defaults.fails(e)
		if err := errors.Join(err, encodeErr, json.Unmarshal(stored, &subject.Last.Evidence)); err != nil {
			t.Fatal(err)
		}
	}
	return subject.Last.Evidence, failed
}

func TestStaggeredAndLateScrapes(t *testing.T) {
	const releases = 200
	random, measured := rand.New(rand.NewPCG(3, 4)), subject()
	var falseAlarms int
	for range releases {
		start := random.IntN(400) - 80
		source := newScrapes(random, outage(start, start+1+random.IntN(90)))
		e, failed := source.watch(t, measured)
		if failed {
			falseAlarms++
			continue
		}
		source.now = 0
		first, _, _ := source.scraped(t.Context())
		source.now = 600
		if want, _, _ := source.increase(t.Context(), span{first.to, e.NewUntil}, span{}); e.New != want || e.NewUntil.Before(at(600-3*30-source.lag)) {
			t.Fatalf("got %+v, want each of %+v counted once", e, want)
		}
		if _, failed := newScrapes(random, steady(0.005, 0.2)).watch(t, measured); !failed {
			t.Fatal("a revision that fails a fifth of its requests passes")
		}
	}
	if falseAlarms > releases*15/1000 {
		t.Errorf("an outage of both revisions stopped %d of %d releases", falseAlarms, releases)
	}
}

// The outage hit both alike while they had equal shares, so it is a larger part of the new revision's requests overall.
func TestSharedOutageDoesNotFailARevisionOnceItIsAlone(t *testing.T) {
	random, alone := rand.New(rand.NewPCG(7, 8)), subject()
	alone.Alone = true
	carried := defaults.weigh(revision.Evidence{}, revision.Counts{Total: 3000}, revision.Counts{Total: 57000})
	alone.Last.Evidence = defaults.weigh(carried, revision.Counts{Total: 30000, Bad: 1200}, revision.Counts{Total: 30000, Bad: 1200})
	for share, want := range map[float64]bool{0.001: false, 0.2: true} {
		if e, failed := newScrapes(random, steady(0, share)).watch(t, alone); failed != want {
			t.Errorf("%g: got %+v, want a failure: %t", share, e, want)
		}
	}
}

func TestRevisionThatIsAloneIsComparedWithThePast(t *testing.T) {
	random, alone := rand.New(rand.NewPCG(5, 6)), subject()
	alone.Alone = true
	for share, want := range map[float64]bool{0.02: false, 0.1: true} {
		source := newScrapes(random, steady(0.02, share))
		for pod := 1; pod < len(source.pods); pod++ {
			source.pods[pod] = source.pods[pod][:3]
		}
		if e, failed := source.watch(t, alone); failed != want || e.Serving.Total == 0 {
			t.Errorf("%g: got %+v, want a failure: %t", share, e, want)
		}
	}
}
