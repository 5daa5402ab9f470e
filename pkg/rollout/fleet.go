package rollout

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/dc-apiserver/dc-apiserver/pkg/release/traffic"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// replicaCounts is one revision in numbers of pods.
type replicaCounts struct {
	specReplicas int
	// statusReplicas stays above zero until the replication manager has observed a scale-down.
	statusReplicas int
	available      int
	// unobserved says that status.observedGeneration is behind, so the status may count pods that are being deleted.
	unobserved bool
	// serving marks the last complete revision.
	serving bool
	// unapproved marks an abandoned canary that still has pods. It must not get more.
	unapproved bool
}

// fleet is the counts of all of a config's revisions, while pods move from some of them to one.
type fleet struct {
	to replicaCounts
	// from is oldest first.
	from []replicaCounts
	// otherPods counts the pods of the from revisions that may still run, terminating ones included.
	otherPods int
	// nextAvailable is how long until a gated pod has been healthy for minReadySeconds, or zero. No event fires then.
	nextAvailable time.Duration
}

func (f fleet) clone() fleet {
	f.from = slices.Clone(f.from)
	return f
}

// old sums the counts of the from revisions.
func (f fleet) old() replicaCounts {
	var sum replicaCounts
	for _, c := range f.from {
		sum.specReplicas += c.specReplicas
		sum.available += c.available
		sum.statusReplicas += c.statusReplicas
	}
	return sum
}

func (f fleet) sameSizes(other fleet) bool {
	return f.to.specReplicas == other.to.specReplicas &&
		slices.EqualFunc(f.from, other.from, func(a, b replicaCounts) bool { return a.specReplicas == b.specReplicas })
}

func (f fleet) total() int { return f.to.specReplicas + f.old().specReplicas }

// shrink removes up to most pods and returns how many. The cluster deletes the unavailable ones first.
func (c *replicaCounts) shrink(most int) int {
	removed := max(0, min(most, c.specReplicas))
	c.specReplicas -= removed
	c.available = min(c.available, c.specReplicas)
	return removed
}

func (c *replicaCounts) unavailable() int { return c.specReplicas - c.available }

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
	if f.to.available < goal || f.old().specReplicas > replicas-goal {
		return false
	}
	return goal < replicas || f.to.statusReplicas == replicas && f.old().statusReplicas == 0
}

// countReplicas counts the pods of the move to one revision, which may be nil. It also returns the other revisions, in the order of fleet.from.
func countReplicas(in Input, to *revision.Revision) (fleet, revision.List) {
	var f fleet
	for _, pod := range in.Pods {
		if !revision.PodEnded(pod) && (to == nil || !to.Runs(pod)) {
			f.otherPods++
		}
	}

	var others revision.List
	serving, ready := in.Revisions.Serving(), readyPodsByOwner(in.Pods)
	for _, r := range in.Revisions {
		c := replicaCounts{specReplicas: r.Size(), statusReplicas: int(r.Status.Replicas), serving: r == serving, unobserved: unobserved(r)}
		// Take the lower count: the status respects minReadySeconds, but the pods show lost readiness sooner.
		c.available = min(c.specReplicas, int(r.Status.AvailableReplicas))
		if r.Spec.Selector[revision.PodConfigLabel] == r.ConfigName {
			c.available = min(c.available, ready[r.UID])
		}
		if r == to {
			if asked := r.Traffic(); asked.Steers() && asked.UsesGate && !asked.Promoted {
				c.available, f.nextAvailable = availableBehindGate(in, r)
			}
			f.to = c
			continue
		}
		c.unapproved = !c.serving && c.specReplicas > 0 && in.History().LacksApproval(r)
		if c.unobserved {
			c.statusReplicas = max(c.statusReplicas, 1)
		}
		f.from, others = append(f.from, c), append(others, r)
	}
	return f, others
}

// availableBehindGate counts the pods that would be available without their readiness gate. The revision's status leaves them out.
func availableBehindGate(in Input, r *revision.Revision) (available int, next time.Duration) {
	for _, pod := range traffic.HealthyPods(r, in.Pods) {
		left := revision.PodHealth(pod).LastTransitionTime.Add(seconds(int64(r.Spec.MinReadySeconds))).Sub(in.Now)
		if left <= 0 || r.Spec.MinReadySeconds == 0 {
			available++
		} else {
			next = min(cmp.Or(next, left), left)
		}
	}
	return min(available, r.Size()), next
}

func unobserved(r *revision.Revision) bool { return r.Status.ObservedGeneration < r.Generation }

func readyPodsByOwner(pods []*corev1.Pod) map[types.UID]int {
	ready := map[types.UID]int{}
	for _, pod := range pods {
		if owner := metav1.GetControllerOfNoCopy(pod); owner != nil && revision.PodReady(pod) {
			ready[owner.UID]++
		}
	}
	return ready
}

// resizedRevisions returns copies, with the new size, of the revisions whose counts ask for another size.
// Those that shrink come first, so that the surge bound holds between their updates.
func resizedRevisions(revisions revision.List, counts []replicaCounts) []*revision.Revision {
	var shrunk, grown []*revision.Revision
	for i, before := range revisions {
		if before.Size() == counts[i].specReplicas {
			continue
		}
		r := before.Copy()
		if r.SetSize(counts[i].specReplicas); r.Size() < before.Size() {
			shrunk = append(shrunk, r)
		} else {
			grown = append(grown, r)
		}
	}
	return append(shrunk, grown...)
}
