package rollout

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout/diagnose"
)

// MirrorDeployer plans for the deployer pod controller. It sets the revision's phase from its deployer pod,
// and clears the record of a lost pod so that Plan creates another.
func MirrorDeployer(in Input) Result {
	// A superseded revision counts too, because its deployer may have succeeded just in time.
	target := in.Revisions.NewestWhere(func(r *revision.Revision) bool { return r.Phase().Started() })
	if target == nil || target.Executor() != extension.Pod || target.Ignored() || in.Config.DeletionTimestamp != nil || in.Forged() {
		return Result{}
	}
	o, err := loadRollout(in, target)
	if err != nil {
		return Result{} // Plan fails a revision that cannot be read.
	}
	result, _ := runPass(o, mirrorDeployer)
	return result
}

func mirrorDeployer(o *observed, d *draft) outcome {
	pod := o.helper(o.target, o.target.DeployerPodName())
	if known := d.state.DeployerUID; known != "" && (pod == nil || pod.UID != known) {
		d.add(ConfirmPodGone{Name: o.target.DeployerPodName(), UID: known})
		return recordLostDeployer(o, d)
	}
	if pod == nil {
		return wait
	}
	d.ungatePod(pod, d.state.DeployerUID)
	if d.state.DeployerUID == "" {
		d.state.DeployerUID, d.state.Refusal = pod.UID, ""
	}
	d.target.RecordDeployer(pod)

	switch {
	case diagnose.Interrupted(pod) && o.usesScript() && revision.PodEnded(pod):
		return recordLostDeployer(o, d) // The pod is not deleted, so that its log stays.
	case diagnose.Interrupted(pod):
		d.removePod(pod, o.Now)
	case pod.Status.Phase == corev1.PodSucceeded:
		if decided := requireApprovals(o); decided != proceed {
			return decided
		}
		if d.target.Cancelled() {
			d.target.Uncancel()
			d.events = append(d.events, cancelledTooLate(d.target))
		}
		return completed
	case pod.Status.Phase == corev1.PodFailed && !d.target.Cancelled():
		return failed("the deployer failed: %s%s", diagnose.HowPodFailed(pod), diagnose.TerminationMessage(pod))
	case pod.Status.Phase == corev1.PodRunning:
		d.target.SetPhase(revision.Running)
	}
	return wait
}

func recordLostDeployer(o *observed, d *draft) outcome {
	podName := o.target.DeployerPodName()
	switch {
	case d.target.Cancelled():
		return wait
	case o.usesScript():
		return failed("pod %s was lost, and your own script is not run twice unasked; retry the rollout to run it again", podName)
	}
	d.state.DeployerUID, d.state.DeployerResizes = "", false
	// Only a pod that has run counts as progress, so that repeated rejections by the kubelet end in a timeout.
	if d.target.Phase() == revision.Running {
		d.recordProgress()
	} else if !clocksStopped(o, d.state) {
		if decided := enforceTimeout(o, d); decided != proceed {
			return decided
		}
	}
	d.log("--> Pod %s was lost, and another takes over", podName)
	d.event(corev1.EventTypeWarning, "DeployerLost", "Pod %s was lost, and another takes over", podName)
	return wait
}
