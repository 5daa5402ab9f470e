// Package rollout is the planner. From one config and what the cluster holds for it, Plan derives the
// next writes. It does no I/O and never sleeps, so the process that runs it may die after any write.
package rollout

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/traffic"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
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
	// Warnings holds the newest warning event of pods that are not ready. Only events tell of volumes.
	Warnings map[types.UID]string
	// HookSeenStopping says that the pod of the hook in hand, even if it is gone now, was seen to end or to terminate gracefully.
	HookSeenStopping bool
	// Crowded says that a New revision has to wait for other rollouts to get their pods.
	Crowded bool
	// Since is when the planner's process started, or by when the cluster will have got over an outage.
	// Timeouts count from then at the earliest, so that an outage fails no rollout.
	Since time.Time
	// UpdatedAt is when this process last wrote one of the revisions, or zero. Small steps of a large rollout keep their distance from it.
	UpdatedAt time.Time
	Now       time.Time
}

// Result is what to do now, and when to plan again if nothing changes.
type Result struct {
	// Steps are taken in order, and none after one that fails.
	Steps []Step
	// After is zero if only a change in the cluster calls for another plan.
	After time.Duration
}

func (r *Result) add(steps ...Step) { r.Steps = append(r.Steps, steps...) }

func (r *Result) requeueAfter(delay time.Duration) {
	if delay > 0 && (r.After == 0 || delay < r.After) {
		r.After = delay
	}
}

// Plan is the deployment controller's view: it ends the rollouts that must end, advances the newest
// revision or watches over its deployer pod, and outside a rollout keeps the serving revision at its size.
func Plan(in Input, deployer DeployerSettings) Result {
	newest := in.Revisions.Newest()
	if newest == nil || in.Config.DeletionTimestamp != nil {
		return Result{}
	}
	if steps := cancelStaleRollouts(in); len(steps) > 0 {
		return Result{Steps: steps}
	}
	var result Result
	switch delay, steerer := crashLogDelay(in), traffic.Steerer(in.Revisions); {
	case delay > 0:
		// No pod is deleted by force meanwhile, since a New revision has to learn of that first.
		return Result{After: delay}
	case steerer != nil && !traffic.RollsOut(steerer):
		result, _ = runPass(loadSteadyState(in), func(f *facts, d *draft) outcome { return returnTraffic(f, d, steerer) })
	case newest.Phase().Active():
		result = planRollout(in, newest, deployer)
	default:
		result, _ = runPass(loadSteadyState(in), restoreStage{}.advance)
	}
	for _, pod := range helpersToRemove(in) {
		result.removePod(pod, in.Now)
	}
	for _, pod := range helpersToStop(in) {
		result.add(StopPod{Pod: pod, DeadlineSeconds: stopDeadline})
	}
	return result
}

func planRollout(in Input, target *revision.Revision, deployer DeployerSettings) Result {
	f, err := loadRollout(in, target)
	if err != nil {
		return Result{Steps: failUnreadable(in, target, err)}
	}
	decide := rollOut
	switch {
	case target.Phase() == revision.New:
		decide = startStage{}.advance
	case target.Ignored():
		return Result{} // Another program has taken it past New.
	case f.usesDeployerPod():
		decide = func(f *facts, d *draft) outcome { return superviseDeployer(f, d, deployer) }
	}
	result, _ := runPass(f, decide)
	return result
}
