package rollout

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/release/steps"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout/diagnose"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout/podspec"
)

// superviseDeployer does the deployment controller's part of a rollout that a deployer pod runs: it creates the pod,
// enforces the deadlines, runs the preflight, judges steps, pauses the config at gates, and follows scaling while no deployer runs.
func superviseDeployer(o *observed, d *draft, settings podspec.DeployerSettings) outcome {
	pod := o.helper(o.target, o.target.DeployerPodName())
	if pod != nil && revision.PodEnded(pod) && !diagnose.Interrupted(pod) {
		return wait // MirrorDeployer gives the revision its outcome.
	}
	if decided := applyRules(o, d, takeApprovals, trackPause, trackWaiting, enforceActiveDeadline, judgeStage, enforceTrafficTimeout); decided != proceed {
		return decided
	}
	if d.state.Gate != nil {
		awaitApproval(o, d)
	}
	if pod != nil && pod.Status.Phase == corev1.PodRunning {
		return enforceDeployerTimeout(o, d, pod)
	}
	if d.state.DeployerResizes {
		return wait
	}
	if d.state.Failure != "" {
		return failed("%s", d.state.Failure)
	}
	if decided := applyRules(o, d, observeStage, handleRefusal, followScale, awaitReplicas, awaitRouteCheck); decided != proceed {
		return decided
	}
	switch {
	case d.state.Gate != nil:
		keepCanary(o, d)
	case o.paused():
	case d.state.Step.Reached() || d.state.Stage == steps.StagePreflight:
		return currentStage(o.stages, d.state).advance(o, d)
	case pod == nil && d.state.DeployerUID == "":
		d.add(ProvideDeployerAccount{o.target}, CreatePod{Pod: podBuilder(o, d).Deployer(settings, o.timeout()), Revision: o.target})
	case pod != nil && pod.UID == d.state.DeployerUID && pod.DeletionTimestamp == nil:
		return waitUntilTimeout(o, d)
	}
	return wait
}
