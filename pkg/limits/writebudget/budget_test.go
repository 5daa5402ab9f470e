package writebudget

import (
	"errors"
	"strconv"
	"testing"
	"time"

	clocktesting "k8s.io/utils/clock/testing"
)

func succeed() error { return nil }

func TestFloodStaysWithinTheBudgetAndHoldsUpNoProgress(t *testing.T) {
	clock := clocktesting.NewFakeClock(time.Now())
	budget, written := New(clock), 0
	flapping := Write{Namespace: "shop", Object: "web", Bytes: 200 << 10}
	const seconds = 3600
	for second := range seconds {
		for range 5 {
			if budget.Do(flapping, succeed) == nil {
				written += flapping.Bytes
			}
		}
		neighbour := Write{Namespace: "other", Object: "neighbour", Bytes: 10 << 10}
		if err := budget.Do(neighbour, succeed); err != nil {
			t.Fatalf("another namespace: %v", err)
		}
		clock.Step(time.Second)
		if second == seconds-1 && budget.HasSpare("shop", 1) {
			t.Error("the flooded namespace has bytes to spare")
		}
	}
	if allowed := burstBytes + seconds*bytesPerSecond; written > allowed+flapping.Bytes || written < allowed-flapping.Bytes {
		t.Errorf("%d bytes were written in an hour, want %d", written, allowed)
	}
	for step := range 100 {
		flapping.Milestone = strconv.Itoa(step)
		if err := budget.Do(flapping, succeed); err != nil {
			t.Fatalf("milestone %d: %v", step, err)
		}
	}
}

func TestFreeWrites(t *testing.T) {
	clock := clocktesting.NewFakeClock(time.Now())
	budget, write, conflict := New(clock), Write{Namespace: "shop", Object: "web", Bytes: 1000}, errors.New("conflict")
	admitted := func() (count int) {
		// A debt of a day.
		for budget.Do(Write{Namespace: "shop", Object: "flood", Bytes: 86400 * bytesPerSecond}, succeed) == nil {
			clock.Step(time.Millisecond)
		}
		for range 100 {
			if err := budget.Do(write, func() error { return conflict }); count == 0 && !errors.Is(err, conflict) {
				t.Fatalf("failed writes have used up the free ones: %v", err)
			}
		}
		for budget.Do(write, succeed) == nil {
			count++
		}
		return count
	}
	for _, when := range []string{"at first", "after a quiet time"} {
		if got := admitted(); got != freeWrites {
			t.Errorf("%d writes are free %s, want %d", got, when, freeWrites)
		}
		clock.Step(quietTime + time.Second)
	}
}
