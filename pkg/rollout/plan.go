// Package rollout is the planner. From one config and what the cluster holds for it, Plan derives the
// next writes. It does no I/O and never sleeps, so the process that runs it may die after any write.
package rollout

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/history"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/policy"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/traffic"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout/diagnose"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout/podspec"
)

// Input is everything that the planner knows. It changes none of it.
type Input struct {
	Config    *appsv1.DeploymentConfig
	Revisions revision.List
	// Orphans counts the revisions that the config has yet to adopt.
	Orphans int
	// Pods are the application's pods and Helpers the deployer and hook pods, both sorted by name.
	Pods    []*corev1.Pod
	Helpers []*corev1.Pod
	// Warnings holds the newest warning event of pods that are not ready. Only events report trouble with volumes.
	Warnings map[types.UID]string
	// Policies are the ReleasePolicies that select the config's namespace. A deployer pod knows of none.
	Policies policy.Set
	// HookSeenStopping says that the current hook's pod was seen to end or to terminate gracefully. It may be gone by now.
	HookSeenStopping bool
	// LacksStartSlot says that a New revision has to wait until other rollouts have their pods.
	LacksStartSlot bool
	// Since is when the planner's process started, or when the cluster is expected to have recovered from an outage.
	// Timeouts count from then at the earliest, so that an outage fails no rollout.
	Since time.Time
	// UpdatedAt is when this process last wrote one of the revisions, or zero. A large rollout batches small resizes by it.
	UpdatedAt time.Time
	Now       time.Time
}

// Diagnosis explains the state of the config's pods.
func (in Input) Diagnosis() diagnose.Workload {
	return diagnose.Workload{Revisions: in.Revisions, Pods: in.Pods, Warnings: in.Warnings}
}

// Result is what to do now, and when to plan again if nothing changes.
type Result struct {
	// Actions are carried out in order, up to the first that fails.
	Actions []Action
	// After is zero if only a change in the cluster calls for another plan.
	After time.Duration
}

func (r *Result) add(actions ...Action) { r.Actions = append(r.Actions, actions...) }

func (r *Result) requeueAfter(delay time.Duration) {
	if delay > 0 && (r.After == 0 || delay < r.After) {
		r.After = delay
	}
}

// Plan plans for the deployment controller. It fails cancelled and superseded rollouts, and advances the newest
// revision or supervises its deployer pod. Outside a rollout it keeps the serving revision at spec.replicas.
func Plan(in Input, deployer podspec.DeployerSettings) Result {
	newest := in.Revisions.Newest()
	if newest == nil || in.Config.DeletionTimestamp != nil {
		return Result{}
	}
	if forgery := history.FindForgery(in.Config, in.Revisions); forgery != nil {
		return Result{Actions: undoForgery(in, forgery)}
	}
	if actions := cancelStaleRollouts(in); len(actions) > 0 {
		return Result{Actions: actions}
	}
	var result Result
	switch delay, steerer, wait := crashLogDelay(in), traffic.Steerer(in.Revisions), in.WaitBeforeStart(); {
	case delay > 0:
		// Skip removePod too: startStage has to see a hook pod that may still run before it is deleted by force.
		return Result{After: delay}
	case steerer != nil && !steerer.Phase().Started():
		result, _ = runPass(loadSteadyState(in), func(o *observed, d *draft) outcome { return returnTraffic(o, d, steerer) })
	case wait.Holds():
		result = waitBeforeStart(in, newest, wait)
	case newest.Phase().Active():
		result = planRollout(in, newest, deployer)
	default:
		result, _ = runPass(loadSteadyState(in), restoreStage{}.advance)
	}
	for _, pod := range helpersToRemove(in) {
		result.removePod(pod, in.Now)
	}
	for _, pod := range helpersToStop(in) {
		result.add(StopPod{Pod: pod, DeadlineSeconds: diagnose.StopDeadline})
	}
	return result
}

func planRollout(in Input, target *revision.Revision, deployer podspec.DeployerSettings) Result {
	o, err := loadRollout(in, target)
	if err != nil {
		return Result{Actions: failUnreadable(in, target, err)}
	}
	decide := rollOut
	switch {
	case target.Phase() == revision.New:
		decide = startStage{}.advance
	case target.Ignored():
		return Result{} // Another program has taken it past New.
	case o.usesDeployerPod():
		decide = func(o *observed, d *draft) outcome { return superviseDeployer(o, d, deployer) }
	}
	result, _ := runPass(o, decide)
	return result
}
