package rollout

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// group is one revision in numbers of pods.
type group struct {
	asked     int
	available int
	// counted is what the replication manager last reported, and stays above zero until it has seen a scale-down.
	counted int
	// unconfirmed says that the manager has yet to see the present size. What it last reported may include
	// pods that it went on to delete.
	unconfirmed bool
	// serving marks the last complete revision.
	serving bool
}

// fleet is a config's pods on their way from some revisions to another.
type fleet struct {
	to group
	// from is oldest first.
	from []group
	// lingering counts pods of other revisions that may still run, terminating ones included.
	lingering int
}

func (f fleet) clone() fleet {
	f.from = slices.Clone(f.from)
	return f
}

// old sums the revisions that are on their way out.
func (f fleet) old() group {
	var sum group
	for _, g := range f.from {
		sum.asked += g.asked
		sum.available += g.available
		sum.counted += g.counted
	}
	return sum
}

func (f fleet) total() int { return f.to.asked + f.old().asked }

// shrink removes up to most pods and returns how many. The cluster deletes the unavailable ones first.
func (g *group) shrink(most int) int {
	removed := max(0, min(most, g.asked))
	g.asked -= removed
	g.available = min(g.available, g.asked)
	return removed
}

func (g *group) unavailable() int { return g.asked - g.available }

// shrinkOld removes up to most old pods: the unavailable ones, and then the others. The serving
// revision is the last to give up available pods, because going back would need them.
func (f *fleet) shrinkOld(most int) {
	for i := range f.from {
		most -= f.from[i].shrink(min(most, f.from[i].unavailable()))
	}
	for _, serving := range []bool{false, true} {
		for i := range f.from {
			if f.from[i].serving == serving {
				most -= f.from[i].shrink(most)
			}
		}
	}
}

// arrived reports whether goal new pods are available, and no more old ones are left than make up the replicas.
func (f fleet) arrived(goal, replicas int) bool {
	if f.to.available < goal || f.old().asked > replicas-goal {
		return false
	}
	return goal < replicas || f.to.counted == replicas && f.old().counted == 0
}

// survey counts the pods of the move to one revision, which may be nil. It also returns the revisions behind from.
func survey(in Input, to *revision.Revision) (fleet, revision.List) {
	var f fleet
	ready := map[types.UID]int{}
	for _, pod := range in.Pods {
		owner := metav1.GetControllerOfNoCopy(pod)
		if owner == nil || revision.PodEnded(pod) {
			continue
		}
		if revision.PodReady(pod) {
			ready[owner.UID]++
		}
		if to == nil || owner.UID != to.UID {
			f.lingering++
		}
	}

	var others revision.List
	serving := in.Revisions.Serving()
	for _, r := range in.Revisions {
		g := group{asked: r.Size(), counted: int(r.Status.Replicas), serving: r == serving, unconfirmed: r.Status.ObservedGeneration < r.Generation}
		// The status knows minReadySeconds, and the pods show a loss sooner. Believe the lower.
		g.available = min(g.asked, int(r.Status.AvailableReplicas))
		if r.Spec.Selector[revision.PodConfigLabel] == r.ConfigName {
			g.available = min(g.available, ready[r.UID])
		}
		if r == to {
			f.to = g
			continue
		}
		if g.unconfirmed {
			g.counted = max(g.counted, 1)
		}
		f.from, others = append(f.from, g), append(others, r)
	}
	return f, others
}

// resize gives each of the revisions the size of its group.
func resize(revisions revision.List, groups []group) []*revision.Revision {
	var changed []*revision.Revision
	for i, r := range revisions {
		if r.Size() != groups[i].asked {
			r = r.Copy()
			r.SetSize(groups[i].asked)
			changed = append(changed, r)
		}
	}
	return changed
}
