// Package writebudget rate-limits, for each namespace, the bytes that the controllers write without making progress.
//
// Every write replaces a whole object, and the host's etcd keeps each version for 5 to 10 minutes. A value that flaps,
// such as a verdict, a pod's readiness or an error with a request's ID in it, would otherwise fill that etcd.
package writebudget

import (
	"errors"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	utilcache "k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/utils/clock"
)

const (
	// Each namespace has a token bucket of burstBytes that refills at bytesPerSecond.
	burstBytes     = 4 << 20
	bytesPerSecond = 32 << 10
	// reservedBytes is the part of the bucket that optional writes may not use.
	reservedBytes = 3 << 20

	// The first freeWrites writes of an object are never deferred. The count restarts at each new milestone, and after quietTime without a write.
	freeWrites = 12
	quietTime  = 5 * time.Minute
)

// ErrExhausted says that a write was not made, and has to be tried again later.
var ErrExhausted = errors.New("the namespace has used up its budget for repeated writes")

// Write describes one write.
type Write struct {
	Namespace string
	// Object and Part say what is written. Each has its own count of free writes.
	Object types.UID
	Part   string
	// Milestone identifies the object's progress. It must not flap: only a user's action or a new pod may bring an earlier value back.
	Milestone string
	Bytes     int
}

// Budget has a balance for each namespace.
type Budget struct {
	clock clock.Clock
	// Deferred is called for each write that has to wait.
	Deferred func()

	lock sync.Mutex
	// balances forgets a namespace once its balance is full again, and streaks an object after quietTime.
	balances, streaks *utilcache.Expiring
}

type balance struct {
	bytes float64
	at    time.Time
}

type streakKey struct {
	object types.UID
	part   string
}

// streak counts an object's writes at one milestone.
type streak struct {
	milestone string
	writes    int
}

// New returns a budget in which every balance is full.
func New(clock clock.Clock) *Budget {
	return &Budget{clock: clock, Deferred: func() {}, balances: utilcache.NewExpiringWithClock(clock), streaks: utilcache.NewExpiringWithClock(clock)}
}

// Do makes a write, or returns ErrExhausted. One that fails costs nothing.
func (b *Budget) Do(write Write, perform func() error) error {
	refund, admitted := b.admit(write)
	if !admitted {
		b.Deferred()
		return ErrExhausted
	}
	err := perform()
	if err != nil {
		refund()
	}
	return err
}

// HasSpare reports whether a namespace can afford an optional write.
func (b *Budget) HasSpare(namespace string, bytes int) bool {
	b.lock.Lock()
	defer b.lock.Unlock()
	return b.balanceOf(namespace)-float64(bytes) >= reservedBytes
}

func (b *Budget) admit(write Write) (refund func(), admitted bool) {
	b.lock.Lock()
	defer b.lock.Unlock()
	key := streakKey{write.Object, write.Part}
	found, _ := b.streaks.Get(key)
	before, _ := found.(streak)
	next := streak{milestone: write.Milestone, writes: 1}
	if before.milestone == write.Milestone {
		next.writes += before.writes
	}
	left, cost := b.balanceOf(write.Namespace), float64(write.Bytes)
	switch {
	case next.writes <= freeWrites:
		// A free write never takes the balance below zero. Otherwise a rollout of many configs would block other writes for long after.
		cost = min(cost, max(left, 0))
	case left <= 0:
		b.streaks.Set(key, before, quietTime)
		return nil, false
	}
	b.streaks.Set(key, next, quietTime)
	b.setBalance(write.Namespace, left-cost)
	return func() {
		b.lock.Lock()
		defer b.lock.Unlock()
		b.streaks.Set(key, before, quietTime)
		b.setBalance(write.Namespace, b.balanceOf(write.Namespace)+cost)
	}, true
}

func (b *Budget) balanceOf(namespace string) float64 {
	found, known := b.balances.Get(namespace)
	if !known {
		return burstBytes
	}
	last := found.(balance)
	return min(last.bytes+b.clock.Since(last.at).Seconds()*bytesPerSecond, burstBytes)
}

func (b *Budget) setBalance(namespace string, bytes float64) {
	untilFull := time.Duration((burstBytes - bytes) / bytesPerSecond * float64(time.Second))
	b.balances.Set(namespace, balance{bytes, b.clock.Now()}, untilFull)
}
