package rollout

import (
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/dc-apiserver/dc-apiserver/test/fixture"
)

// pair is a fleet of one old, serving revision and a new one, as asked and available pods.
func pair(oldAsked, oldAvailable, newAsked, newAvailable int) fleet {
	return fleet{
		from: []replicaCounts{{specReplicas: oldAsked, available: oldAvailable, statusReplicas: oldAsked, serving: true}},
		to:   replicaCounts{specReplicas: newAsked, available: newAvailable, statusReplicas: newAsked}, otherPods: oldAsked,
	}
}

func asked(f fleet) [2]int { return [2]int{f.old().specReplicas, f.to.specReplicas} }

func TestRollingMove(t *testing.T) {
	for name, c := range map[string]struct {
		fleet  fleet
		bounds bounds
		goal   int
		want   [2]int
	}{
		"first step uses both bounds":      {pair(4, 4, 0, 0), bounds{4, 1, 1}, 4, [2]int{3, 2}},
		"waits for new pods":               {pair(3, 3, 2, 0), bounds{4, 1, 1}, 4, [2]int{3, 2}},
		"available new pods free old ones": {pair(3, 3, 2, 2), bounds{4, 1, 1}, 4, [2]int{1, 4}},
		"last old pod goes":                {pair(1, 1, 4, 3), bounds{4, 1, 1}, 4, [2]int{0, 4}},
		"surge alone":                      {pair(1, 1, 0, 0), bounds{1, 1, 0}, 1, [2]int{1, 1}},
		"unavailability alone":             {pair(1, 1, 0, 0), bounds{1, 0, 1}, 1, [2]int{0, 1}},
		"no replicas":                      {pair(2, 2, 1, 1), bounds{0, 0, 0}, 0, [2]int{0, 0}},
		"broken old pods do not block":     {pair(4, 0, 1, 1), bounds{4, 1, 0}, 4, [2]int{3, 2}},
		"gate keeps the rest old":          {pair(4, 4, 0, 0), bounds{4, 2, 2}, 1, [2]int{3, 1}},
		"first rollout is one step":        {fleet{}, bounds{9, 1, 0}, 9, [2]int{0, 9}},
	} {
		if got := asked(rollingMove(c.fleet, c.bounds, c.goal)); got != c.want {
			t.Errorf("%s: old and new pods are %v, want %v", name, got, c.want)
		}
	}
}

func TestSmallStepsOfALargeRolloutWaitForMorePods(t *testing.T) {
	const recently, ms = 400 * time.Millisecond, time.Millisecond
	for name, c := range map[string]struct {
		fleet       fleet
		replicas    int
		period      int64
		sinceUpdate time.Duration
		want        [2]int
		delay       time.Duration
	}{
		"2 pods wait for 48 that start":     {pair(75, 75, 50, 2), 100, 0, recently, [2]int{75, 50}, 600 * ms},
		"for a second at most":              {pair(75, 75, 50, 2), 100, 0, time.Second, [2]int{73, 52}, 0},
		"half of them is enough":            {pair(75, 75, 50, 25), 100, 0, recently, [2]int{50, 75}, 0},
		"the first step does not wait":      {pair(100, 100, 0, 0), 100, 0, recently, [2]int{75, 50}, 0},
		"nor do the last old pods":          {pair(2, 2, 100, 75), 100, 0, recently, [2]int{0, 100}, 0},
		"nor does a small rollout":          {pair(15, 15, 9, 1), 19, 0, recently, [2]int{14, 10}, 0},
		"nothing to move needs no requeue":  {pair(75, 75, 50, 0), 100, 0, recently, [2]int{75, 50}, 0},
		"a longer period is no longer wait": {pair(75, 75, 50, 2), 100, 5, recently, [2]int{75, 50}, 600 * ms},
		"and then holds only the scale-up":  {pair(75, 75, 50, 2), 100, 5, time.Second, [2]int{73, 50}, 4 * time.Second},
	} {
		params := fixture.Config("web", fixture.Bounds("25%", "25%")).Spec.Strategy.RollingParams
		params.UpdatePeriodSeconds = &c.period
		step := rolling{params: params}.move(c.fleet, moveRequest{replicas: c.replicas, goal: c.replicas, sinceScaleUp: c.sinceUpdate, sinceUpdate: c.sinceUpdate})
		if got := asked(step.next); got != c.want || step.delay != c.delay {
			t.Errorf("%s: old and new pods are %v with a requeue after %s, want %v and %s", name, got, step.delay, c.want, c.delay)
		}
	}
}

func TestRecreateMove(t *testing.T) {
	terminating, uncounted := pair(0, 0, 0, 0), pair(0, 0, 0, 0)
	terminating.otherPods, uncounted.from[0].statusReplicas = 1, 1
	for name, c := range map[string]struct {
		fleet fleet
		goal  int
		want  [2]int
	}{
		"old pods go first":                 {pair(3, 3, 0, 0), 3, [2]int{0, 0}},
		"a terminating pod holds it back":   {terminating, 3, [2]int{0, 0}},
		"so does an unconfirmed scale-down": {uncounted, 3, [2]int{0, 0}},
		"one pod to prove":                  {pair(0, 0, 0, 0), 1, [2]int{0, 1}},
		"then the rest":                     {pair(0, 0, 1, 1), 3, [2]int{0, 3}},
		"never above the replicas":          {pair(0, 0, 5, 5), 3, [2]int{0, 3}},
	} {
		if got := asked(recreateMove(c.fleet, 3, c.goal)); got != c.want {
			t.Errorf("%s: old and new pods are %v, want %v", name, got, c.want)
		}
	}
}

func TestRollingBounds(t *testing.T) {
	for _, c := range []struct {
		surge, unavailable string
		want               bounds
	}{
		{"25%", "25%", bounds{10, 3, 2}},
		{"25%", "25%", bounds{1, 1, 0}},
		{"0", "25%", bounds{3, 0, 1}},
		{"2", "9", bounds{3, 2, 3}},
		{"25%", "25%", bounds{0, 0, 0}},
	} {
		params := fixture.Config("web", fixture.Bounds(c.surge, c.unavailable)).Spec.Strategy.RollingParams
		if got := rollingBounds(params, c.want.replicas); got != c.want {
			t.Errorf("%s and %s give %+v, want %+v", c.surge, c.unavailable, got, c.want)
		}
	}
}

func TestScaleDownKeepsTheProportion(t *testing.T) {
	for replicas, want := range map[int][2]int{4: {3, 1}, 1: {1, 0}, 0: {0, 0}, 8: {6, 2}} {
		if got := asked(scaleDown(pair(6, 6, 2, 2), replicas)); got != want {
			t.Errorf("6 old and 2 new pods scaled to %d are %v, want %v", replicas, got, want)
		}
	}
}

func TestRollingHoldsItsBoundsAtEveryStep(t *testing.T) {
	for seed := range uint64(3000) {
		random := rand.New(rand.NewPCG(seed, 0))
		bound := func() string {
			return []string{strconv.Itoa(random.IntN(5)), strconv.Itoa(random.IntN(101)) + "%"}[random.IntN(2)]
		}
		replicas := []int{0, 1, 2, random.IntN(12), random.IntN(300)}[seed%5]
		b := rollingBounds(fixture.Config("web", fixture.Bounds(bound(), bound())).Spec.Strategy.RollingParams, replicas)

		f := pair(replicas, replicas, 0, 0)
		for step := 0; f.to.available < replicas || f.old().specReplicas > 0; step++ {
			next := rollingMove(f, b, replicas)
			before, after := f.to.available+f.old().available, next.to.available+next.old().available
			if next.total() > replicas+b.surge || after < min(before, replicas-b.unavailable) || step > 50*(replicas+1) {
				t.Fatalf("seed %d, step %d: with %+v, %+v became %+v", seed, step, b, f, next)
			}
			// Some new pods become available, and now and then a pod of either revision fails.
			f = next
			f.to.available += random.IntN(f.to.unavailable() + 1)
			if victim := []*replicaCounts{&f.to, &f.from[0]}[random.IntN(2)]; random.IntN(8) == 0 {
				victim.available = max(victim.available-1, 0)
			}
		}
	}
}
