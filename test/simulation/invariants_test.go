package simulation

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/ownership"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/steps"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/traffic"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// memory is what the checks remember.
type memory struct {
	// proven has the pods that were ever ready. No controller can know of a flap at once, so bounds count these.
	proven sets.Set[types.UID]
	// evicted has the pods that a node's drain has taken. The bounds count one until the controller has heard of that.
	evicted  sets.Set[types.UID]
	attempts map[types.UID]*attempt
	approvalRules
	// alwaysRecreate says that the config has had no other strategy.
	alwaysRecreate bool
	// movedAt is the time of the last change to any object, or of what else starts a timeout anew.
	movedAt time.Time
	// stalled says that the nodes have been slow at some time.
	stalled bool
	writes  int
}

func newMemory() memory {
	return memory{proven: sets.New[types.UID](), evicted: sets.New[types.UID](), attempts: map[types.UID]*attempt{}}
}

func (w *world) owns(rc *corev1.ReplicationController) bool {
	return ownership.BelongsTo(rc, w.config)
}

// checkAlways runs after every step and every write.
func (w *world) checkAlways() {
	var active, running []string
	for _, rc := range w.controllers {
		if !w.owns(rc) {
			continue
		}
		if phase := revision.Phase(rc.Annotations[revision.PhaseAnnotation]); phase == revision.Pending || phase == revision.Running {
			active = append(active, rc.Name)
		}
		if w.alwaysRecreate && w.hasPods(rc) {
			running = append(running, rc.Name)
		}
	}
	if len(active) > 1 {
		w.violate("%v roll out at once", active)
	}
	if len(running) > 1 {
		w.violate("%v have pods at once under Recreate", running)
	}
}

// capacity is the pods asked for, and the proven ones that will be left when the replication manager has caught up.
type capacity struct{ asked, available int }

// measure counts, of the revision about to be resized, no more pods than this process has heard are available.
// Any controller removes a pod that it sees failing, even if that pod has recovered unseen.
func (p *process) measure(resized *corev1.ReplicationController) (sum capacity) {
	for _, rc := range p.controllers {
		if !p.owns(rc) {
			continue
		}
		pods := p.livePods(rc)
		available := min(len(slices.DeleteFunc(slices.Clone(pods), func(pod *corev1.Pod) bool { return !p.proven.Has(pod.UID) })), int(*rc.Spec.Replicas))
		if resized != nil && rc.UID == resized.UID {
			available = min(available, int(rc.Status.AvailableReplicas), len(slices.DeleteFunc(pods, func(pod *corev1.Pod) bool {
				seen, known, _ := p.cache.Pods.Get(pod)
				return !known || !revision.PodReady(seen.(*corev1.Pod))
			})))
		}
		sum.asked, sum.available = sum.asked+int(*rc.Spec.Replicas), sum.available+available
	}
	return sum
}

// boundsOf returns the most pods that a strategy may ask for, and the fewest that it must keep available.
func boundsOf(strategy *appsv1.DeploymentStrategy, replicas int) (most, fewest int) {
	switch strategy.Type {
	case appsv1.DeploymentStrategyTypeRecreate:
		return replicas, 0
	case appsv1.DeploymentStrategyTypeCustom:
		return 2 * replicas, 0
	}
	surge, _ := intstr.GetScaledValueFromIntOrPercent(strategy.RollingParams.MaxSurge, replicas, true)
	unavailable, _ := intstr.GetScaledValueFromIntOrPercent(strategy.RollingParams.MaxUnavailable, replicas, false)
	if surge+unavailable == 0 {
		unavailable = 1
	}
	return replicas + surge, replicas - unavailable
}

// checkBounds judges a resize by the replicas and the newest revision that its writer knew of.
func (p *process) checkBounds(before, after capacity, resized *corev1.ReplicationController) {
	if !p.owns(resized) {
		return
	}
	known := p.cache.Input(p.cache.Config(key))
	newest := known.Revisions.Newest()
	if created := revision.From(resized); newest == nil || created.Number > newest.Number {
		newest = created
	}
	// While a revision waits before its start, the one before it goes back by its own strategy.
	if known.WaitBeforeStart().Holds() && !p.attempts[newest.UID].retried {
		newest = cmp.Or(known.Revisions.NewestWhere(func(r *revision.Revision) bool { return r.Number < newest.Number }), newest)
	}
	most, fewest := boundsOf(&p.attempts[newest.UID].config.Spec.Strategy, int(known.Config.Spec.Replicas))
	// At a gate, old pods stand in for those of the canary that are unavailable.
	state, _ := newest.State()
	replicas, canary := int(known.Config.Spec.Replicas), max(newest.Size(), cmp.Or(p.revisions().Get(newest.Number), newest).Size())
	switch steerer := traffic.Steerer(known.Revisions); {
	case steerer != nil && !steerer.Phase().Started():
		return // Its pods get no requests, and checkDrained judges their removal.
	case !newest.Phase().Active():
	case state.Gate != nil:
		most = max(most, replicas+canary)
	case state.Traffic.Steers() && !state.Traffic.Promoted && resized.UID == newest.UID:
		most = after.asked // The old pods have their full size beside it, and checkRelease bounds it by its step.
	case state.Options.Steps && state.Stage != "shift" && state.Stage != "post" && state.Stage != "confirm":
		// So they do at a step, where the serving revision also keeps its size for traffic, and replaces superseded pods.
		most = max(most, replicas+1) + canary
	case state.Stage == steps.StagePreflight && newest.Phase() != revision.New:
		fewest = replicas
	}
	if after.asked > max(before.asked, most) {
		p.violate("%d pods are asked for, and the bound is %d", after.asked, most)
	}
	// A test ends at zero, and so does a failed rollout with no complete revision to go back to.
	endsAtZero := (newest.Phase().Finished() || known.WaitBeforeStart().Holds()) && (known.Config.Spec.Test || known.Revisions.Serving() == nil)
	unheard := len(slices.DeleteFunc(known.Pods, func(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil || !p.evicted.Has(pod.UID) }))
	if after.available+unheard < min(before.available, fewest) && !endsAtZero {
		p.violate("available pods go from %d to %d, and the bound is %d", before.available, after.available, fewest)
	}
}

func (p *process) checkMayDelete(rc *corev1.ReplicationController) {
	if !p.owns(rc) {
		return
	}
	if serving := p.revisions().Serving(); serving != nil && serving.UID == rc.UID || *rc.Spec.Replicas > 0 {
		p.violate("%s is deleted while it serves", rc.Name)
	}
	if slices.ContainsFunc(p.cache.Input(p.cache.Config(key)).Pods, revision.From(rc).Runs) {
		p.violate("%s is deleted while it is known to have pods", rc.Name)
	}
}
