package simulation

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/release"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/steps"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
)

// attempt is what really happened to a revision since it was created or last retried.
type attempt struct {
	// config is the one that the revision was made from.
	config *appsv1.DeploymentConfig
	// excused says that one of the documented causes of failure applies.
	excused bool
	// delayed is how long faults have held it up.
	delayed  time.Duration
	approved bool
	// hadReplicas says that the rollout had replicas before its last stage.
	hadReplicas bool
	// disconnected says that a deployer of it has lost the API server.
	disconnected bool
	// mayRun has the hooks whose pod was deleted on a node that is cut off.
	mayRun map[string]*corev1.Pod
	// hooksRun and hooksOver hold pre, mid and post. A hook is over once it has succeeded, or has failed under Ignore.
	hooksRun, hooksOver sets.Set[string]

	// immediate says that it is an `undo --now`, and pulled that a node has its image.
	immediate, retried, pulled bool
	// These are what a person has said of its steps. The preflight is step 0.
	approvedSteps, overruled sets.Set[int]
	skipsAll                 bool
	// hadTraffic says that the revision has asked for some. A forged state is taken back to 0%, and its pods leave a moment later.
	hadTraffic bool
	// approvers are the people other than the author who approved before the start.
	approvers  sets.Set[string]
	overridden bool
	// approvals counts them, in this attempt.
	approvals int
	// passedAt is when each check was last right.
	passedAt map[checkAt]time.Time
}

func (w *world) startAttempt(rc *corev1.ReplicationController) {
	config, err := revision.From(rc).Config()
	utilruntime.Must(err)
	w.attempts[rc.UID] = &attempt{
		config: config, mayRun: map[string]*corev1.Pod{}, hooksRun: sets.New[string](), hooksOver: sets.New[string](),
		immediate: w.isImmediate(rc), retried: w.attempts[rc.UID] != nil, approvers: sets.New[string](),
		approvedSteps: sets.New[int](), overruled: sets.New[int](), passedAt: map[checkAt]time.Time{},
	}
	w.delay(rc, max(w.refusal.until.Sub(w.clock.Now()), 0))
}

func (w *world) delayRollouts(span time.Duration) {
	for _, rc := range w.controllers {
		w.delay(rc, span)
	}
}

// delay leaves half of the timeout for the waits between retries.
func (w *world) delay(rc *corev1.ReplicationController, span time.Duration) {
	a := w.attempts[rc.UID]
	a.delayed += span
	a.excused = a.excused || a.delayed >= timeout/2
}

// excuseLongUnready is for the built-in check of a step.
func (w *world) excuseLongUnready() {
	for _, pod := range w.pods {
		if ready := revision.PodHealth(pod); (w.steps+w.checks != "" || w.hasRequiredPlan()) && ready.Status == corev1.ConditionFalse && w.clock.Since(ready.LastTransitionTime.Time) >= 30*time.Second {
			w.attempts[pod.OwnerReferences[0].UID].excused = true
		}
	}
}

// hooks lists the points that have a hook, in their order, and returns each one's policy.
func (a *attempt) hooks() (points []string, policies map[string]appsv1.LifecycleHookFailurePolicy) {
	var hooks [3]*appsv1.LifecycleHook
	if params := a.config.Spec.Strategy.RecreateParams; params != nil {
		hooks = [3]*appsv1.LifecycleHook{params.Pre, params.Mid, params.Post}
	} else if params := a.config.Spec.Strategy.RollingParams; params != nil {
		hooks = [3]*appsv1.LifecycleHook{params.Pre, nil, params.Post}
	}
	policies = map[string]appsv1.LifecycleHookFailurePolicy{}
	for i, point := range []string{"pre", "mid", "post"} {
		if hooks[i] != nil && !a.immediate {
			points, policies[point] = append(points, point), hooks[i].FailurePolicy
		}
	}
	return points, policies
}

func pointOf(hook *corev1.Pod) string {
	return strings.TrimPrefix(hook.Labels[revision.HelperTypeLabel], "hook-")
}

// attemptOf is nil for a deployer or hook pod that is about to be removed.
func (w *world) attemptOf(pod *corev1.Pod) *attempt {
	owner := w.ownerOf(pod)
	if owner == nil || revision.From(owner).Phase() != revision.Pending && revision.From(owner).Phase() != revision.Running {
		return nil
	}
	return w.attempts[owner.UID]
}

// checkHookMayRun lets a hook start only after the earlier ones, and only Retry start twice.
func (w *world) checkHookMayRun(pod *corev1.Pod) {
	a, point := w.attemptOf(pod), pointOf(pod)
	if a == nil {
		return
	}
	if step, due := w.dueApproval(revision.From(w.ownerOf(pod))); due && step.Pods == (release.Pods{}) {
		w.violate("%s runs before its approval", pod.Name)
	}
	points, policies := a.hooks()
	at := slices.Index(points, point)
	if at < 0 || !a.hooksOver.HasAll(points[:at]...) || a.hooksRun.HasAny(points[at+1:]...) {
		w.violate("%s runs out of order", pod.Name)
	}
	state, _ := revision.From(w.ownerOf(pod)).State()
	if a.hooksRun.Has(point) && (policies[point] != appsv1.LifecycleHookFailurePolicyRetry || state.Stage != point) {
		w.violate("%s runs a second time", pod.Name)
	}
	if earlier := a.mayRun[point]; earlier != nil && w.isCutOff(earlier) {
		w.violate("%s starts while an earlier pod of it may still run", pod.Name)
	}
	for _, r := range w.revisions() {
		if point != "pre" && r.UID != pod.OwnerReferences[0].UID && r.Size() > 0 && w.owns(w.ownerOf(pod)) {
			w.violate("%s runs while %s has pods", pod.Name, r.Name)
		}
	}
	a.hooksRun.Insert(point)
}

func (w *world) noteHookEnd(pod *corev1.Pod, succeeded bool) {
	a := w.attemptOf(pod)
	if a == nil {
		return
	}
	if _, policies := a.hooks(); succeeded || policies[pointOf(pod)] == appsv1.LifecycleHookFailurePolicyIgnore {
		a.hooksOver.Insert(pointOf(pod))
	} else {
		a.excused = true
	}
}

// noteLost excuses a failure only for a hook or a script. Our own deployer is replaced.
func (w *world) noteLost(pod *corev1.Pod) {
	if a := w.attemptOf(pod); isHook(pod) {
		w.noteHookEnd(pod, false)
		if a != nil && w.isCutOff(pod) && pod.Status.Phase == corev1.PodRunning && ownStatus(pod).State.Running != nil {
			a.mayRun[pointOf(pod)] = pod
		}
	} else if a != nil && isDeployer(pod) && a.config.Spec.Strategy.CustomParams != nil {
		a.excused = true
	}
}

// checkOutcome judges a controller's or a deployer's write of a revision.
func (p *process) checkOutcome(before, after *revision.Revision) {
	p.checkPolicy(before, after)
	if p.checkApproved(before, after); !p.owns(after.ReplicationController) || !before.Phase().Active() {
		return
	}
	a := p.attempts[after.UID]
	was, _ := before.State()
	state, _ := after.State()
	a.hadTraffic = a.hadTraffic || state.Traffic != nil && ptr.Deref(state.Traffic.Asked, 0) > 0
	if before.Phase() == revision.New {
		was = revision.State{}
	}
	if after.Phase() == revision.Failed {
		superseded := p.revisions().Newest().UID != after.UID
		earlierHookMayRun := before.Phase() == revision.New && slices.ContainsFunc(p.cache.HelpersOf(key), func(pod *corev1.Pod) bool {
			return isHook(pod) && pod.DeletionTimestamp != nil && (!p.cutOff[pod.UID].IsZero() || p.stalled)
		})
		if healthy(after.ReplicationController) && !a.excused && !superseded && !earlierHookMayRun {
			p.violate("%s is healthy and fails with no cause: %s", after.Name, after.Reason())
		}
		if state.Options.Holds && !after.Cancelled() && (strings.Contains(after.Reason(), "no progress") || strings.Contains(after.Reason(), "the check")) {
			p.violate("%s fails, and should be held: %s", after.Name, after.Reason())
		}
		return
	}
	if after.Phase() == revision.New {
		return
	}
	p.checkRelease(before, after, was, state)
	if points, _ := a.hooks(); after.Phase() == revision.Complete && !a.hooksOver.HasAll(points...) {
		p.violate("%s completes with only the hooks %v over", after.Name, sets.List(a.hooksOver))
	}
	replicas := int(p.cache.Config(key).Spec.Replicas)
	a.hadReplicas = a.hadReplicas || after.Desired() > 0 && was.Stage != "done"
	if state.Stage == "done" && a.hadReplicas && imageOf(after.ReplicationController) == fixture.ImageBroken {
		p.violate("%s is broken and succeeds", after.Name)
	}
	if gate, gated := p.gateOf(after); gated && !a.approved && after.Size() > max(before.Size(), gate.Pods(replicas)) && state.Stage == "shift" {
		p.violate("%s grows past its gate to %d pods", after.Name, after.Size())
	}
	if usesNothingNew := state.Gate == nil && after.Desired() > 0 && state.Options == (revision.Options{}) && a.approvals == 0; usesNothingNew && state.Format != 1 {
		p.violate("%s has a state of format %d, which the first release's deployer refuses", after.Name, state.Format)
	}
	if len(state.PassedGates) > 0 && !a.approved {
		p.violate("%s passes its gate without approval", after.Name)
	}
	leavesShift := slices.Contains([]string{"", "pre", "shift"}, was.Stage) && slices.Contains([]string{steps.StageFinalChecks, "post", "confirm", "done"}, state.Stage)
	if _, gated := p.gateOf(after); gated && leavesShift && replicas > 0 && !a.approved {
		p.violate("%s skips its gate", after.Name)
	}
}

// gateOf relies on a config keeping its one gate.
func (w *world) gateOf(r *revision.Revision) (_ extension.Gate, gated bool) {
	config := w.attempts[r.UID].config
	gates, err := extension.ParseGates(config.Annotations[extension.PauseAtAnnotation])
	hasServing := slices.ContainsFunc(w.revisions(), func(old *revision.Revision) bool { return old.Number < r.Number && old.Phase() == revision.Complete })
	if err != nil || !hasServing || w.attempts[r.UID].immediate || config.Spec.Strategy.Type == appsv1.DeploymentStrategyTypeRecreate {
		return extension.Gate{}, false
	}
	return gates[0], true
}

// checkNotHung runs before the clock moves on with nothing else to do.
func (w *world) checkNotHung(next time.Time) {
	// A write that got no answer adds a minute to the timeout, and a silent deployer gets most of another.
	const patience = timeout + 2*time.Minute
	newest := w.revisions().Newest()
	if newest != nil && newest.Phase().Active() && !w.config.Spec.Paused && w.needsPerson() == nil && w.config.Spec.Replicas > 0 && next.After(w.frozenUntil.Add(patience)) && next.Sub(w.movedAt) > patience && !next.Before(w.outageEnd.Add(patience)) {
		w.violate("%s has neither moved nor failed since %s", newest.Name, w.movedAt.Format(time.TimeOnly))
	}
}
