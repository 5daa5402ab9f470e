package deployment

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

var start = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func web(number int) types.NamespacedName {
	return types.NamespacedName{Namespace: "shop", Name: fmt.Sprint("web", number)}
}

func neighbour(number int) types.NamespacedName {
	return types.NamespacedName{Namespace: "other", Name: fmt.Sprint(number)}
}

// These three wait in line in a crowded namespace.
const first, second, third = burstSlots, burstSlots + 1, burstSlots + 2

// bursting has the three in line, and all lower numbers hold slots.
func bursting(t *testing.T) *startSlots {
	t.Helper()
	all := &startSlots{}
	for i := range third + 1 {
		if got, want := all.take(web(i), start), i < first; got != want {
			t.Fatalf("web%d has a slot: %t, want %t", i, got, want)
		}
	}
	return all
}

// crowded is the same after the burst, when the numbers below startSlotCount hold the slots.
func crowded(t *testing.T) *startSlots {
	t.Helper()
	all := bursting(t)
	for i := startSlotCount; i < first; i++ {
		if next := all.leave(web(i), start); next != nil {
			t.Fatalf("the burst's slot of web%d passes on to %v", i, next)
		}
	}
	return all
}

// startAll starts configs from this number on until one has to wait, and counts them.
func startAll(all *startSlots, config func(int) types.NamespacedName, from int) (started int) {
	for all.take(config(from+started), start) {
		started++
	}
	return started
}

func TestBurstReturnsOnlyAfterARest(t *testing.T) {
	all := crowded(t)
	for i := 1; i <= third; i++ {
		all.leave(web(i), start)
	}
	if started := startAll(all, web, 1); started != startSlotCount-1 {
		t.Errorf("%d start beside one that still holds its slot", started)
	}
	for i := range startSlotCount + 1 {
		all.leave(web(i), start)
	}
	if started := startAll(all, web, 0); started != burstSlots {
		t.Errorf("%d start after a rest", started)
	}
}

func TestBurstLeavesSlotsToNeighbours(t *testing.T) {
	all := bursting(t)
	if started := startAll(all, neighbour, 0); started == 0 || len(all.holders) != mostSlots {
		t.Errorf("%d of the neighbour's start, and %d in all", started, len(all.holders))
	}
}

func TestBurstDoesNotOvertakeTheQueue(t *testing.T) {
	all := &startSlots{}
	for i := range burstSlots {
		all.hold(web(i), start)
	}
	if all.take(web(first), start) {
		t.Error("a burst starts on top of running rollouts")
	}
	if all.leave(web(0), start); all.take(web(second), start) {
		t.Error("the second in line starts before the first")
	}
}

func TestTurnsPassInOrder(t *testing.T) {
	all := crowded(t)
	all.take(web(first), start)
	if next := all.leave(web(second), start); next != nil {
		t.Errorf("a config that only waited gave a turn to %v", next)
	}
	for i := waveHolders + 1; i < startSlotCount; i++ {
		if next := all.leave(web(i), start); next != nil || all.take(web(third), start) {
			t.Fatalf("after web%d, a config starts ahead of its wave", i)
		}
	}
	if next, want := all.leave(web(0), start), []types.NamespacedName{web(first), web(third)}; !slices.Equal(next, want) {
		t.Errorf("the wave is %v, want %v", next, want)
	}
	if !all.take(web(first), start) {
		t.Error("the first in line cannot use its turn")
	}
}

func TestSlowHoldersDelayAWaveOnlyBriefly(t *testing.T) {
	all, due := crowded(t), start.Add(waveDelay)
	all.leave(web(0), start)
	if all.take(web(first), due.Add(-time.Millisecond)) {
		t.Error("the first in line starts early")
	}
	if next, want := all.leave(web(1), due), []types.NamespacedName{web(first), web(second)}; !slices.Equal(next, want) {
		t.Errorf("the wave is %v, want %v", next, want)
	}
	if next := all.leave(web(2), due); next != nil {
		t.Errorf("%v start right after a wave", next)
	}
	if !all.take(web(third), due.Add(waveDelay)) {
		t.Error("with no further event, the free slot stays unused")
	}
}

func TestNeighbourDoesNotWaitForAWave(t *testing.T) {
	all := crowded(t)
	if all.leave(web(0), start); !all.take(neighbour(0), start) {
		t.Error("a namespace with no queue has to wait")
	}
}

func TestRunningRolloutsGoBeforeNewOnes(t *testing.T) {
	all := crowded(t)
	all.hold(web(99), start)
	for _, now := range []time.Time{start, start.Add(waveDelay)} {
		if next := all.leave(web(0), now); next != nil {
			t.Errorf("%v start above the limit", next)
		}
	}
}

func TestTurnsRunOut(t *testing.T) {
	all := crowded(t)
	if all.take(web(first), start.Add(slotLifetime-time.Millisecond)) || !all.take(web(first), start.Add(slotLifetime)) {
		t.Error("the turns do not end at slotLifetime")
	}
	for i := range third + 1 {
		all.leave(web(i), start.Add(slotLifetime))
	}
	if len(all.holders)+len(all.waiting)+len(all.turns) > 0 {
		t.Error("a namespace at rest is remembered")
	}
}

func TestNeighbourOfACrowdGetsAnEvenShare(t *testing.T) {
	all := crowded(t)
	started := startAll(all, neighbour, 0)
	if started != startSlotCount/2 {
		t.Errorf("%d start", started)
	}
	if next := all.leave(web(0), start); next != nil {
		t.Errorf("%v start above the limit", next)
	}
	if next := all.leave(neighbour(0), start); !slices.Equal(next, []types.NamespacedName{neighbour(started)}) {
		t.Errorf("the neighbour's slot goes to %v", next)
	}
}

func TestCrowdOverManyNamespacesIsLimited(t *testing.T) {
	all := &startSlots{}
	var running []types.NamespacedName
	for i := range 500 {
		if config := (types.NamespacedName{Namespace: fmt.Sprint(i % 50), Name: fmt.Sprint(i)}); all.take(config, start) {
			running = append(running, config)
		}
	}
	if len(running) != burstSlots {
		t.Fatalf("%d of 500 start, want %d", len(running), burstSlots)
	}
	if !all.take(web(0), start) {
		t.Error("a lone rollout has to wait")
	}
	running = append(running, web(0))
	for done := 0; done < len(running); done++ {
		if running = append(running, all.leave(running[done], start)...); done > burstSlots-startSlotCount && len(running)-done-1 > startSlotCount {
			t.Fatalf("%d run at once", len(running)-done-1)
		}
	}
	namespaces := sets.New[string]()
	for _, config := range running[burstSlots+1:][:50] {
		namespaces.Insert(config.Namespace)
	}
	if len(running) != 501 || namespaces.Len() != 50 {
		t.Errorf("%d of 501 ran, and the second round served %d namespaces", len(running), namespaces.Len())
	}
}
