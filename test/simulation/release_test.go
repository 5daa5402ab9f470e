package simulation

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller/cache"
	checkcontroller "github.com/dc-apiserver/dc-apiserver/pkg/controller/check"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller/preflight"
	trafficcontroller "github.com/dc-apiserver/dc-apiserver/pkg/controller/traffic"
	"github.com/dc-apiserver/dc-apiserver/pkg/release"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/checks"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/history"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/steps"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/traffic"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout/executor"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
)

// imageWrong is ready, and fails every check.
const imageWrong = "example.com/app:wrong"

// features are the annotations that a seed's configs have.
type features struct {
	// steps is the plan less its onFailure. Only Rolling has it.
	steps                                   string
	holds, preflight, hasCopies, hasTraffic bool
	// checks is the plan's list of them. Without steps that have pods, they run at the end under any strategy.
	checks string
	// planRemoved says that the user has taken the steps out of the config.
	planRemoved bool
}

func (w *world) pickFeatures() (f features) {
	if w.chance(2) {
		return f
	}
	f.holds, f.preflight, f.hasCopies = w.chance(4), w.chance(4), w.chance(4)
	switch w.random.IntN(5) {
	case 1, 2:
		f.steps = "steps: " + pick(w, "[{pods: 1, approve: true}]", "[{pods: 1, for: 3m}, {pods: 50%, approve: true}]", "[{approve: true}, {pods: 100%, for: 1m}]", "[{pods: 2}]",
			"[{pods: 0, for: 1m, approve: true}, {pods: 1, approve: true}]")
	case 3:
		f.hasTraffic, f.steps = true, "service: web\nsteps: "+pick(w,
			"[{pods: 100%, traffic: 0%, approve: true}, {traffic: 100%, for: 3m}]", "[{pods: 1, for: 1m}, {pods: 50%, traffic: 0%}]")
	case 4:
		f.hasTraffic, f.steps = true, "service: web\nroute: web\nheader: X-Canary\nsteps: "+pick(w,
			"[{pods: 1, traffic: 10%, approve: true}]", "[{pods: 1, traffic: 0%}, {pods: 50%, traffic: 50%, for: 3m}, {traffic: 100%, approve: true}]")
	}
	const run, metric = "{name: smoke, run: {command: [smoke]}}", "{name: errors, prometheus: {query: errors, max: 0.01, every: 2m}}"
	f.checks = pick(w, "", run, metric, run+","+metric)
	return f
}

// annotate gives a config the seed's features, as far as the API would admit them.
func (f features) annotate(config *appsv1.DeploymentConfig) {
	delete(config.Annotations, extension.ReleaseAnnotation)
	plan := ""
	if config.Spec.Strategy.Type == appsv1.DeploymentStrategyTypeRolling {
		plan = f.steps
	} else if strings.Contains(f.steps, "{pods: 0") {
		plan = "steps: [{pods: 0, approve: true}]"
	}
	if f.checks != "" {
		plan += "\nchecks: [" + f.checks + "]"
	}
	if f.planRemoved {
		plan = ""
	}
	if f.holds {
		plan += "\nonFailure: hold"
	}
	if plan != "" {
		fixture.Annotated(extension.ReleaseAnnotation, plan)(config)
	}
	if f.preflight {
		fixture.Annotated(extension.PreflightAnnotation, "true")(config)
	}
	if f.hasCopies {
		fixture.Annotated(extension.CopiesAnnotation, "configmaps")(config)
		fixture.EnvFrom(settings)(config)
	}
}

func (w *world) releaseLoops(p *process, writer *executor.Executor) (loops []*loop) {
	onRevisions := map[cache.Kind]time.Duration{cache.Config: 0, cache.Revision: 0}
	if w.preflight {
		loops = append(loops, &loop{name: "preflight", due: true, delays: onRevisions, syncer: &preflight.Controller{Cache: p.cache, Executor: writer, Sources: sourceStore{p}}})
	}
	if strings.Contains(w.checks, "prometheus") {
		loops = append(loops, &loop{name: "query", due: true, delays: onRevisions, syncer: querier{p, writer, &steps.Unstored{}}})
	}
	if w.hasTraffic {
		loops = append(loops, &loop{name: "traffic", due: true, delays: trafficcontroller.Delays, syncer: &trafficcontroller.Controller{Cache: p.cache, Executor: writer, Cluster: networkClient{p}}})
	}
	return loops
}

type fixedValues []float64

func (v fixedValues) Query(context.Context, string, string, time.Time) (samples []checks.Sample, _ error) {
	for _, value := range v {
		samples = append(samples, checks.Sample{Value: value})
	}
	return samples, nil
}

// querier is the query controller without its goroutine, whose timing no seed could decide.
type querier struct {
	*process
	writer   *executor.Executor
	unstored *steps.Unstored
}

func (q querier) Sync(ctx context.Context, key types.NamespacedName) (time.Duration, error) {
	return q.cache.Plan(key, func(in rollout.Input) (time.Duration, error) {
		asked := steps.NextMeasurement(in.Revisions, in.Pods, int(in.Config.Spec.Replicas), q.unstored)
		if asked == nil {
			return 0, nil
		}
		if delay := asked.NotBefore.Sub(in.Now); delay > 0 {
			return delay, nil
		}
		values, a := []float64{0.001}, q.attempts[asked.Revision.UID]
		switch {
		case q.faulty && q.chance(5):
			values = pick(q.world, nil, []float64{math.NaN()})
		case imageOf(asked.Revision.ReplicationController) == imageWrong:
			values, a.excused = []float64{0.001, 0.5}, true
		default:
			a.passedAt[checkAt{steps.Of(asked.Revision).Step.Number, asked.Check.Name}] = in.Now
		}
		result := asked.Check.Metric.Measure(ctx, checks.Sources{Prometheus: fixedValues(values)}, asked.Subject)
		stored, err := checkcontroller.Record(ctx, q.writer, asked, steps.Reading{Result: result, At: in.Now})
		if stored || err != nil {
			return 0, err
		}
		return time.Nanosecond, nil
	})
}

// checkAt is one check in one step.
type checkAt struct {
	step int
	name string
}

// stepOfCheck is 0 for any pod but a check's.
func stepOfCheck(pod *corev1.Pod) int {
	_, rest, _ := strings.Cut(pod.Name, "-check-")
	number, _ := strconv.Atoi(strings.TrimSuffix(rest, "-smoke"))
	return number
}

func isPreflight(pod *corev1.Pod) bool {
	return pod.Labels[revision.HelperTypeLabel] == steps.StagePreflight
}

// endCheck lets a check's pod pass only against a right version.
func (w *world) endCheck(pod *corev1.Pod) {
	passes := pod.Spec.Containers[len(pod.Spec.Containers)-1].Image != imageWrong
	if a := w.attemptOf(pod); a != nil && passes {
		a.passedAt[checkAt{stepOfCheck(pod), "smoke"}] = w.clock.Now()
	} else if a != nil {
		a.excused = true
	}
	w.exit(pod, passes)
}

// pull cannot get a broken image.
func (w *world) pull(pod *corev1.Pod) func() {
	if pod.Spec.Containers[len(pod.Spec.Containers)-1].Image == fixture.ImageBroken {
		return nil
	}
	return func() {
		w.note("kubelet: %s has pulled", pod.Name)
		if a := w.attemptOf(pod); a != nil {
			a.pulled = true
		}
		next := *pod
		next.Status.Phase = corev1.PodFailed
		w.storePod(next, false)
	}
}

// approve is the subresource. It reports whether that changed anything.
func (w *world) approve(latest *revision.Revision, allSteps bool) bool {
	if latest == nil || latest.Number != w.config.Status.LatestVersion {
		return false
	}
	h, before := history.Of(w.config, w.revisions()), steps.Of(latest)
	given := len(h.Get(latest.Number).Valid())
	user := fmt.Sprint("approver-", len(w.attempts[latest.UID].approvers))
	if w.faulty && w.rules != nil {
		user = pick(w, user, "approver-0", author)
	}
	err := h.Approve(w.config, w.revisions(), latest, history.Request{DeploymentApproval: appsv1.DeploymentApproval{AllSteps: allSteps}, User: user, Now: w.clock.Now(), Policies: w.policies})
	w.note("user: %s approves %s, all steps: %t: %v", user, latest.Name, allSteps, err)
	if err != nil || len(h.Get(latest.Number).Valid()) == given {
		return false
	}
	a, number := w.attempts[latest.UID], ptr.Deref(before.Step, revision.Step{}).Number
	if _, opens := steps.PlanOf(latest).Opening(); opens && latest.Phase() == revision.New {
		number = 1
	}
	if a.approvedSteps.Insert(number); user != author && latest.Phase() == revision.New {
		a.approvers.Insert(user)
	}
	// Without replicas, one approval stands for all steps.
	if a.approvals, a.skipsAll = a.approvals+1, a.skipsAll || allSteps || latest.Phase() == revision.New && w.config.Spec.Replicas == 0 && !h.Get(latest.Number).Required; before.HeldBy() != "" {
		a.overruled.Insert(number)
	}
	w.storeConfig(fixture.With(w.config, h.Store))
	return true
}

// needsPerson returns the revision that waits for an approval or is held, or nil.
func (w *world) needsPerson() *revision.Revision {
	if w.steps == "" && !w.holds && w.rules == nil {
		return nil
	}
	newest := w.revisions().Newest()
	if w.waitsBeforeStart() {
		return newest
	}
	if newest == nil || !newest.Phase().Started() {
		return nil
	}
	if state, _ := newest.State(); state.HeldBy() != "" || state.Step != nil && state.Step.AwaitsApproval {
		return newest
	}
	return nil
}

// checkRelease judges a write of a rollout that goes on, by what really happened.
func (p *process) checkRelease(before, after *revision.Revision, was, state revision.State) {
	a, replicas := p.attempts[after.UID], int(p.cache.Config(key).Spec.Replicas)
	plan, _ := release.Of(a.config)
	if before.Phase() == revision.New {
		if len(plan.Steps) > 0 && a.config.Spec.Strategy.Type == appsv1.DeploymentStrategyTypeRolling && !state.Options.Steps && !a.immediate && !p.exempt.Has(after.UID) && replicas > 0 {
			p.violate("%s skips its steps for no reason", after.Name)
		}
		if plan.HasFinalChecks() && !state.Options.FinalChecks && !a.immediate && !p.exempt.Has(after.UID) && replicas > 0 {
			p.violate("%s skips its checks for no reason", after.Name)
		}
		if a.immediate && state.Options != (revision.Options{Immediate: true, Holds: p.holds}) {
			p.violate("%s is an immediate undo with the options %+v", after.Name, state.Options)
		}
	}
	if was.Stage == steps.StagePreflight && state.Stage != was.Stage && !a.pulled && !a.overruled.Has(0) {
		p.violate("%s ends its preflight without its image", after.Name)
	}
	if number := len(plan.Steps) + 1; was.Stage == steps.StageFinalChecks && state.Stage != was.Stage && !a.skipsAll && !a.overruled.Has(number) {
		p.checkStepIsOver(after, number, plan, was.Step)
	}
	if !state.Options.Steps {
		return
	}
	if step, atStep := steps.Of(after).Current(); atStep && after.Size() > max(before.Size(), step.Pods.Of(replicas)) {
		p.violate("%s grows past its step to %d pods", after.Name, after.Size())
	}
	for number := steps.Of(before).Done() + 1; before.Phase() != revision.New && number <= steps.Of(after).Done() && !a.skipsAll; number++ {
		if !a.overruled.Has(number) {
			p.checkStepIsOver(after, number, plan, was.Step)
		}
	}
}

func (p *process) checkStepIsOver(r *revision.Revision, number int, plan *release.Plan, progress *revision.Step) {
	a := p.attempts[r.UID]
	step, _ := plan.StepAt(number)
	if !progress.Reached() || progress.Number != number {
		p.violate("%s never reached step %d", r.Name, number)
		return
	}
	end := progress.ReachedAt.Add(step.For)
	if end.After(p.clock.Now()) || step.Approve && !a.approvedSteps.Has(number) {
		p.violate("%s leaves step %d early or unapproved", r.Name, number)
	}
	for _, check := range plan.Checks {
		if at, passed := a.passedAt[checkAt{number, check.Name}]; step.Pods != (release.Pods{}) && (!passed || check.Metric != nil && at.Before(end)) {
			p.violate("%s leaves step %d without a pass of %s", r.Name, number, check.Name)
		}
	}
}

// checkCheckMayRun lets no check run again whose pass is stored.
func (w *world) checkCheckMayRun(pod *corev1.Pod) {
	if w.attemptOf(pod) == nil {
		return
	}
	if step := steps.Of(revision.From(w.ownerOf(pod))).Step; step != nil && step.Number == stepOfCheck(pod) && step.Verdict("smoke").Outcome == revision.CheckPassed {
		w.violate("%s runs after its check has passed", pod.Name)
	}
}

// checkStepIsWhole looks at a healthy rollout that rests at a step.
func (w *world) checkStepIsWhole() {
	waiting, replicas := w.needsPerson(), int(w.config.Spec.Replicas)
	if waiting == nil || w.config.Spec.Paused || w.config.Spec.Test || replicas == 0 {
		return
	}
	progress, serving := steps.Of(waiting), w.revisions().Serving()
	step, atStep := progress.Current()
	a := w.attempts[waiting.UID]
	if !atStep || progress.HeldBy() != "" || serving == nil || w.frozen() || !healthy(serving.ReplicationController) || a.disconnected || a.config.Spec.Strategy.CustomParams != nil {
		return
	}
	want := map[string]int{waiting.Name: step.Pods.Of(replicas), serving.Name: replicas}
	if step.Traffic == nil {
		want[serving.Name] -= want[waiting.Name]
	}
	for _, r := range w.revisions() {
		if healthy := len(traffic.HealthyPods(r, w.livePods(r.ReplicationController))); healthy != want[r.Name] || r.Size() != want[r.Name] {
			w.violate("at step %d, %s has %d of %d pods healthy, want %d", progress.Step.Number, r.Name, healthy, r.Size(), want[r.Name])
		}
	}
	if w.config.Status.Condition(appsv1.DeploymentReconciling).Reason != appsv1.ReasonAwaitingApproval {
		w.violate("the status does not ask for approval: %+v", w.config.Status.Conditions)
	}
}
