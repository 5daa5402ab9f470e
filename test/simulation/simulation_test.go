// Package simulation runs the real controllers against a cluster in memory, with a fake clock. A seed
// decides what users do, in which order everything happens, and which faults strike.
package simulation

import (
	"flag"
	goruntime "runtime"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/dc-apiserver/dc-apiserver/pkg/release/steps"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
)

var (
	seeds = flag.Uint64("seeds", 1000, "how many seeds to run")
	only  = flag.Int64("seed", -1, "replay this seed and print its trace")
)

func TestSeeds(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(2000))
	if *only >= 0 {
		trace, err := run(uint64(*only), true)
		if t.Log(trace); err != nil {
			t.Fatal(err)
		}
		return
	}
	var (
		next    atomic.Uint64
		workers sync.WaitGroup
	)
	for range goruntime.GOMAXPROCS(0) {
		workers.Go(func() {
			for seed := next.Add(1) - 1; seed < *seeds && !t.Failed(); seed = next.Add(1) - 1 {
				if _, err := run(seed, false); err != nil {
					trace, _ := run(seed, true)
					t.Errorf("%sseed %d: %v\nreplay it with: go test ./test/simulation -run Seeds -v -seed=%[2]d", trace, seed, err)
				}
			}
		})
	}
	workers.Wait()
}

func TestASeedAlwaysGivesTheSameTrace(t *testing.T) {
	for seed := range uint64(20) {
		first, _ := run(seed, true)
		if second, _ := run(seed, true); first != second {
			t.Fatalf("seed %d:\n%s", seed, gocmp.Diff(first, second))
		}
	}
}

const (
	userActions = 6
	// maxSteps is far more than any rollout here needs.
	maxSteps = 20_000
)

func run(seed uint64, traced bool) (trace string, err error) {
	w := newWorld(seed, traced)
	w.createConfig()
	for range userActions {
		w.pass(w.random.IntN(120))
		w.actAsUser()
	}

	w.faulty = false
	w.note("faults end")
	for w.comeToRest(); w.violation == nil && (w.config.Spec.Paused || w.waitsAtZero() || w.needsPerson() != nil); w.comeToRest() {
		// This outlasts activeDeadlineSeconds, which such a wait must not count towards.
		w.setClock(w.clock.Now().Add(pick(w, 0, 7*time.Hour)))
		w.comeToRest()
		switch waiting := w.needsPerson(); {
		case w.config.Spec.Paused:
			w.editConfig("resumes", fixture.Paused(false))
		case w.waitsAtZero():
			w.editConfig("scales from zero", fixture.Replicas(2))
		case w.blocked() && w.chance(2) && w.override(waiting):
		case waiting != nil && !w.approve(waiting, false):
			w.cancel(waiting)
		}
	}
	w.checkConverged()
	return w.trace.String(), w.violation
}

// pass takes up to this many steps, with faults among them.
func (w *world) pass(steps int) {
	for ; steps > 0 && w.violation == nil && w.step(); steps-- {
		if w.chance(25) {
			w.injectFault()
		}
	}
}

// comeToRest also ends once a rollout has long needed a person, since its checks and its steering go on for ever.
func (w *world) comeToRest() {
	unattendedSince := w.clock.Now()
	for steps := 0; w.violation == nil && w.step(); steps++ {
		if steps > maxSteps {
			w.violate("it never comes to rest")
		}
		if w.needsPerson() == nil && !w.pausedAtStep() && (!w.hasTraffic || !w.waitsAtZero()) || w.refusal.until.After(w.clock.Now()) || w.frozenUntil.After(w.clock.Now()) {
			unattendedSince = w.clock.Now()
		} else if w.clock.Since(unattendedSince) > 3*time.Minute && w.isCalm() {
			break
		}
	}
	w.checkStepIsWhole()
	w.checkTrafficIsAsPlanned()
	w.checkStatusIsTrue()
	w.checkWaitsWhole()
}

func (w *world) pausedAtStep() bool {
	return w.config.Spec.Paused && slices.ContainsFunc(w.revisions(), func(r *revision.Revision) bool {
		return r.Phase().Started() && (steps.MayMeasure(r) || r.Traffic().Steers())
	})
}

// isCalm reports that nothing moves, and that no sync is merely delayed.
func (w *world) isCalm() bool {
	return len(w.moves()) == 0 && w.gatewayDue.IsZero() &&
		!slices.ContainsFunc(w.processes[0].loops, func(l *loop) bool { return !l.wakeAt.IsZero() && w.clock.Since(l.wakeAt) >= -time.Second })
}

func (w *world) waitsAtZero() bool {
	newest := w.revisions().Newest()
	return w.config.Spec.Replicas == 0 && newest != nil && newest.Phase().Active() && w.attempts[newest.UID].hadReplicas
}
