package rollout

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// MirrorDeployer is the deployer pod controller's view: the revision's phase follows its deployer pod,
// and a pod that was lost makes way for another.
func MirrorDeployer(in Input) Result {
	// A superseded revision counts too, because its deployer may have succeeded just in time.
	target := in.Revisions.NewestWhere(func(r *revision.Revision) bool {
		return r.Phase() == revision.Pending || r.Phase() == revision.Running
	})
	if target == nil || target.Executor() != extension.Pod || target.Ignored() || in.Config.DeletionTimestamp != nil {
		return Result{}
	}
	f, err := loadRollout(in, target)
	if err != nil {
		return Result{} // Plan fails a revision that cannot be read.
	}
	result, _ := runPass(f, mirrorDeployer)
	return result
}

func mirrorDeployer(f *facts, d *draft) outcome {
	pod := f.helper(f.target, f.target.DeployerPodName())
	if known := d.state.DeployerUID; known != "" && (pod == nil || pod.UID != known) {
		d.add(ConfirmPodGone{Name: f.target.DeployerPodName(), UID: known})
		return recordLostDeployer(f, d)
	}
	if pod == nil {
		return wait
	}
	d.releasePod(pod, d.state.DeployerUID)
	if d.state.DeployerUID == "" {
		d.state.DeployerUID, d.state.Refusal = pod.UID, ""
	}
	d.target.RecordDeployer(pod)

	switch {
	case interrupted(pod) && f.usesScript() && revision.PodEnded(pod):
		return recordLostDeployer(f, d) // The pod is not deleted, so that its log stays.
	case interrupted(pod):
		d.removePod(pod, f.Now)
	case pod.Status.Phase == corev1.PodSucceeded:
		if d.target.Cancelled() {
			d.target.Uncancel()
			d.events = append(d.events, cancelledTooLate(d.target))
		}
		return completed
	case pod.Status.Phase == corev1.PodFailed && !d.target.Cancelled():
		return failed("the deployer failed: %s%s", podFailure(pod), terminationMessage(pod))
	case pod.Status.Phase == corev1.PodRunning:
		d.target.SetPhase(revision.Running)
	}
	return wait
}

func recordLostDeployer(f *facts, d *draft) outcome {
	podName := f.target.DeployerPodName()
	switch {
	case d.target.Cancelled():
		return wait
	case f.usesScript():
		return failed("pod %s was lost, and your own script is not run twice unasked; retry the rollout to run it again", podName)
	}
	d.state.DeployerUID, d.state.Driven = "", false
	// A pod that never ran is no progress, so one that the kubelet rejects again and again meets the timeout.
	if d.target.Phase() == revision.Running {
		d.recordProgress()
	} else if !clocksStopped(f, d.state) {
		if decided := enforceTimeout(f, d); decided != proceed {
			return decided
		}
	}
	d.log("--> Pod %s was lost, and another takes over", podName)
	d.event(corev1.EventTypeWarning, "DeployerLost", "Pod %s was lost, and another takes over", podName)
	return wait
}

// terminationMessage is the last line that a failed deployer wrote to /dev/termination-log. Its output needs the right to logs.
func terminationMessage(pod *corev1.Pod) string {
	ended := containerStatus(pod, revision.DeployerContainer).State.Terminated
	if ended == nil || strings.TrimSpace(ended.Message) == "" {
		return ""
	}
	message := strings.TrimSpace(ended.Message)
	return ": " + message[strings.LastIndexByte(message, '\n')+1:]
}
