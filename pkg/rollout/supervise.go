package rollout

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/release/steps"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// superviseDeployer is the deployment controller's share of a rollout that a deployer pod runs: it creates the pod,
// enforces the deadlines, runs the preflight, judges steps, pauses the config at gates, and follows scaling while no deployer runs.
func superviseDeployer(f *facts, d *draft, settings DeployerSettings) outcome {
	pod := f.helper(f.target, f.target.DeployerPodName())
	if pod != nil && revision.PodEnded(pod) && !interrupted(pod) {
		return wait // MirrorDeployer gives the revision its outcome.
	}
	if decided := applyRules(f, d, trackPause, trackWaiting, enforceActiveDeadline, judgeStep, enforceTrafficTimeout); decided != proceed {
		return decided
	}
	if d.state.Gate != nil {
		awaitApproval(f, d)
	}
	if pod != nil && pod.Status.Phase == corev1.PodRunning {
		return enforceDeployerTimeout(f, d, pod)
	}
	if d.state.Driven {
		return wait
	}
	if d.state.Failure != "" {
		return failed("%s", d.state.Failure)
	}
	if decided := applyRules(f, d, observeStage, handleRefusal, followScale, awaitReplicas); decided != proceed {
		return decided
	}
	switch {
	case d.state.Gate != nil:
		holdCanary(f, d)
	case f.paused():
	case d.state.Step.Reached() || d.state.Stage == steps.StagePreflight:
		return currentStage(f.stages, d.state).advance(f, d)
	case pod == nil && d.state.DeployerUID == "":
		d.add(ProvideDeployerAccount{f.target}, CreatePod{Pod: deployerPod(f, settings), Revision: f.target})
	case pod != nil && pod.UID == d.state.DeployerUID && pod.DeletionTimestamp == nil:
		return waitUntilTimeout(f, d)
	}
	return wait
}
