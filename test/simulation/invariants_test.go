package simulation

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
)

// history is what the checks remember.
type history struct {
	// proven has the pods that were ever ready. No controller can know of a flap at once, so bounds count these.
	proven sets.Set[types.UID]

	// tries counts each revision's retries, after which its hooks rightly run again.
	tries    map[types.UID]int
	hookRuns sets.Set[hookRun]
	writes   int
}

type hookRun struct {
	revision types.UID
	try      int
	pod      string
}

func newHistory() history {
	return history{proven: sets.New[types.UID](), tries: map[types.UID]int{}, hookRuns: sets.New[hookRun]()}
}

func (w *world) owns(rc *corev1.ReplicationController) bool {
	return rc.OwnerReferences[0].UID == w.config.UID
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
		if slices.ContainsFunc(w.pods, func(pod *corev1.Pod) bool { return pod.OwnerReferences[0].UID == rc.UID && !isHelper(pod) }) {
			running = append(running, rc.Name)
		}
	}
	if len(active) > 1 {
		w.violate("%v roll out at once", active)
	}
	if len(running) > 1 && w.config.Spec.Strategy.Type == appsv1.DeploymentStrategyTypeRecreate {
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

// checkBounds judges a resize by the replicas that its writer knew of.
func (w *world) checkBounds(before, after capacity, known *appsv1.DeploymentConfig, resized *corev1.ReplicationController) {
	if !w.owns(resized) {
		return
	}
	replicas := int(known.Spec.Replicas)
	most, fewest := replicas, 0
	if params := known.Spec.Strategy.RollingParams; params != nil {
		surge, _ := intstr.GetScaledValueFromIntOrPercent(params.MaxSurge, replicas, true)
		unavailable, _ := intstr.GetScaledValueFromIntOrPercent(params.MaxUnavailable, replicas, false)
		if surge+unavailable == 0 {
			unavailable = 1
		}
		most, fewest = replicas+surge, replicas-unavailable
	}
	if after.asked > max(before.asked, most) {
		w.violate("%d pods are asked for, and the bound is %d", after.asked, most)
	}
	// With no complete revision to go back to, a failed rollout ends at zero.
	abandoned := revision.From(resized).Phase() == revision.Failed && w.revisions().Serving() == nil
	if after.available < min(before.available, fewest) && !abandoned {
		w.violate("available pods go from %d to %d, and the bound is %d", before.available, after.available, fewest)
	}
}

// checkHookMayRun lets only Retry run a hook twice in one try, and that only until the rollout has seen it succeed.
func (w *world) checkHookMayRun(pod *corev1.Pod) {
	owner, _ := find(w.controllers, pod.OwnerReferences[0].Name)
	r := revision.From(owner)
	if !r.Phase().Active() || r.Phase() == revision.New {
		return // The pod is about to be removed.
	}
	run := hookRun{r.UID, w.tries[r.UID], pod.Name}
	state, _ := r.State()
	if w.hookRuns.Has(run) && (pod.Spec.RestartPolicy == corev1.RestartPolicyNever || !strings.HasSuffix(pod.Name, "-"+state.Stage)) {
		w.violate("%s runs a second time", pod.Name)
	}
	w.hookRuns.Insert(run)
}

func (w *world) checkMayDelete(rc *corev1.ReplicationController) {
	if serving := w.revisions().Serving(); serving != nil && serving.UID == rc.UID || *rc.Spec.Replicas > 0 {
		w.violate("%s is deleted while it serves", rc.Name)
	}
}

func (w *world) checkConverged() {
	revisions, status := w.revisions(), &w.config.Status
	latest, serving := revisions.Get(status.LatestVersion), revisions.Serving()
	if latest == nil || !latest.Phase().Finished() {
		w.violate("the latest revision has no outcome")
		return
	}
	if encoded, err := latest.Config(); err != nil || !revision.SameTemplate(encoded, w.config) {
		w.violate("the config's template was never rolled out")
	}
	// A broken image completes at zero replicas. Going back to it rightly stops short of giving up pods that work.
	stuck := serving != nil && serving != latest && serving.Spec.Template.Spec.Containers[0].Image == fixture.ImageBroken
	for _, r := range revisions {
		if want := map[bool]int32{true: w.config.Spec.Replicas}[r == serving]; !stuck && (int32(r.Size()) != want || r.Status.Replicas != want) {
			w.violate("%s has %d pods, want %d", r.Name, r.Size(), want)
		}
	}
	failed := status.Condition(appsv1.DeploymentStalled).Status == corev1.ConditionTrue
	if status.ObservedGeneration != w.config.Generation || failed != (latest.Phase() == revision.Failed) || status.UpdatedReplicas != latest.Status.Replicas {
		w.violate("the status is out of date: %+v", status)
	}
	if slices.ContainsFunc(w.pods, func(pod *corev1.Pod) bool { return isHelper(pod) && !revision.PodEnded(pod) }) {
		w.violate("a deployer or hook pod still runs")
	}

	// A restart much later must find nothing to do either.
	writes := w.writes
	w.clock.SetTime(w.clock.Now().Add(24 * time.Hour))
	w.processes[0] = w.startServer()
	for steps := 0; steps < maxSteps && w.step(); steps++ {
		if w.writes != writes {
			w.violate("it writes again after it has come to rest")
		}
	}
}
