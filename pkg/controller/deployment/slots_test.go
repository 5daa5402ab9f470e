package deployment

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

var start = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func web(number int) types.NamespacedName {
	return types.NamespacedName{Namespace: "shop", Name: fmt.Sprint("web", number)}
}

// These three wait in line in a crowded namespace, where all lower numbers hold turns.
const first, second, third = slotsPerNamespace, slotsPerNamespace + 1, slotsPerNamespace + 2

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
	if !all.take(types.NamespacedName{Namespace: "other", Name: "web"}, start) {
		t.Error("another namespace has to wait")
	}
	all.take(web(first), start)
	if next := all.leave(web(second), start); next != nil {
		t.Errorf("a config that only waited gave a turn to %v", next)
	}
	for i, want := range [][]types.NamespacedName{{web(first)}, {web(third)}, nil} {
		if next := all.leave(web(i), start); !slices.Equal(next, want) {
			t.Errorf("after web%d come %v, want %v", i, next, want)
		}
	}
	if !all.take(web(first), start) {
		t.Error("the first in line cannot use its turn")
	}
}

func TestRunningRolloutsGoBeforeNewOnes(t *testing.T) {
	all := crowded(t)
	all.hold(web(99), start)
	if next := all.leave(web(0), start); next != nil {
		t.Errorf("%v start above the limit", next)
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
	if len(all.namespaces) > 0 {
		t.Error("a namespace at rest is remembered")
	}
}
