package rollout

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// supervise is the deployment controller's share of a rollout that a deployer pod runs: it starts
// the pod, keeps the clocks, pauses at gates, and stands in for scaling while no deployer runs.
func (r *run) supervise(settings DeployerSettings) {
	pod := r.in.helper(r.stored, r.stored.DeployerPodName())
	if pod != nil && revision.PodEnded(pod) && !interrupted(pod) {
		return // MirrorDeployer gives the revision its outcome.
	}
	r.trackPause()
	if r.expire() {
		return
	}
	r.holdAtGate()
	if r.state.Driven || pod != nil && pod.Status.Phase == corev1.PodRunning {
		return
	}
	if r.state.Failure != "" {
		r.fail(r.state.Failure)
		return
	}
	if r.observeHook() || r.followScale() || r.in.Config.Spec.Paused || r.state.Gate != nil {
		return
	}
	switch {
	case pod == nil && r.state.DeployerUID == "":
		// Only a pod that was refused can be late. Any other delay was ours.
		if r.state.Refusal == "" || !r.timeOut() {
			r.result.add(ProvideDeployerAccount{r.stored}, CreatePod{Pod: r.deployerPod(settings), Revision: r.stored})
		}
	case pod != nil && pod.UID == r.state.DeployerUID && pod.DeletionTimestamp == nil:
		r.timeOut()
	}
}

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
	r, err := resume(in, target)
	if err != nil || !r.inPod() {
		return Result{} // Plan fails a revision that cannot be read.
	}
	r.mirror(in.helper(target, target.DeployerPodName()))
	return r.commit()
}

func (r *run) mirror(pod *corev1.Pod) {
	if known := r.state.DeployerUID; known != "" && (pod == nil || pod.UID != known) {
		r.result.add(ConfirmPodGone{Name: r.stored.DeployerPodName(), UID: known})
		r.deployerLost()
		return
	}
	if pod == nil {
		return
	}
	r.release(pod, r.state.DeployerUID)
	if r.state.DeployerUID == "" {
		r.state.DeployerUID, r.state.Refusal = pod.UID, ""
	}
	r.target.RecordDeployer(pod)

	switch {
	case interrupted(pod) && r.scripted() && revision.PodEnded(pod):
		r.deployerLost() // The pod stays, for the sake of its log.
	case interrupted(pod):
		r.result.remove(pod, r.in.Now)
	case pod.Status.Phase == corev1.PodSucceeded:
		if r.target.Cancelled() {
			r.target.Uncancel()
			r.events = append(r.events, cancelledTooLate(r.target))
		}
		r.complete()
	case pod.Status.Phase == corev1.PodFailed && !r.target.Cancelled():
		r.fail("the deployer failed: " + podFailure(pod) + lastWords(pod))
	case pod.Status.Phase == corev1.PodRunning:
		r.target.SetPhase(revision.Running)
	}
}

func (r *run) deployerLost() {
	podName := r.stored.DeployerPodName()
	switch {
	case r.target.Cancelled():
	case r.scripted():
		r.fail(fmt.Sprintf("pod %s was lost, and your own script is not run twice unasked; retry the rollout to run it again", podName))
	default:
		r.state.DeployerUID, r.state.Driven = "", false
		// A pod that a node turns away again and again must still meet the timeout.
		if r.target.Phase() == revision.Running {
			r.progress()
		} else if !r.in.Config.Spec.Paused && r.timeOut() {
			return
		}
		r.log("--> Pod %s was lost, and another takes over", podName)
		r.event(corev1.EventTypeWarning, "DeployerLost", "Pod %s was lost, and another takes over", podName)
	}
}

// lastWords is the last line that a failed deployer printed.
func lastWords(pod *corev1.Pod) string {
	ended := containerStatus(pod, revision.DeployerContainer).State.Terminated
	if ended == nil || strings.TrimSpace(ended.Message) == "" {
		return ""
	}
	message := strings.TrimSpace(ended.Message)
	return ": " + message[strings.LastIndexByte(message, '\n')+1:]
}
