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

// These three wait in line in a crowded namespace, where all lower numbers hold turns.
const first, second, third = startSlotCount, startSlotCount + 1, startSlotCount + 2

func crowded(t *testing.T) *startSlots {
	t.Helper()
	all := &startSlots{}
	for i := range third + 1 {
		if got, want := all.take(web(i), start), i < first; got != want {
			t.Fatalf("web%d has a turn: %t, want %t", i, got, want)
		}
	}
	return all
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
	if all.leave(web(0), start); !all.take(types.NamespacedName{Namespace: "other", Name: "web"}, start) {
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
	all, started := crowded(t), 0
	neighbour := func(number int) types.NamespacedName {
		return types.NamespacedName{Namespace: "other", Name: fmt.Sprint(number)}
	}
	for all.take(neighbour(started), start) {
		started++
	}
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
	if len(running) != 50 {
		t.Fatalf("%d of 500 start, want one in each namespace", len(running))
	}
	if !all.take(web(0), start) {
		t.Error("a lone rollout has to wait")
	}
	running = append(running, web(0))
	for done := 0; done < len(running); done++ {
		if running = append(running, all.leave(running[done], start)...); done > 20 && len(running)-done-1 > startSlotCount {
			t.Fatalf("%d run at once", len(running)-done-1)
		}
	}
	namespaces := sets.New[string]()
	for _, config := range running[51:101] {
		namespaces.Insert(config.Namespace)
	}
	if len(running) != 501 || namespaces.Len() != 50 {
		t.Errorf("%d of 501 ran, and the second round served %d namespaces", len(running), namespaces.Len())
	}
}
