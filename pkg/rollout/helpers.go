package rollout

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/dc-apiserver/dc-apiserver/pkg/release/steps"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// nodeSlack is how long past its grace period a deleted pod may wait for its node to confirm.
const nodeSlack = 15 * time.Second

// helpersToRemove lists the deployer and hook pods that must go. A New revision waits for them, so that
// neither two deployers nor two migrations ever run at once.
func helpersToRemove(in Input) []*corev1.Pod {
	var found []*corev1.Pod
	newest := in.Revisions.Newest()
	for _, pod := range in.Helpers {
		owner := in.ownerOfHelper(pod)
		if owner == nil {
			continue
		}
		running := !revision.PodEnded(withoutSidecars(pod))
		switch phase := owner.Phase(); {
		case phase == revision.New, phase == revision.Failed && owner.Cancelled():
			found = append(found, pod)
		case running && owner != newest:
			found = append(found, pod)
		case running && phase.Finished() && !outlastedDeadline(owner, pod):
			found = append(found, pod)
		case outlivesItsStage(owner, pod, running):
			found = append(found, pod)
		}
	}
	return found
}

// helpersInTheWay lists those that a New revision waits for. One that runs no hook need not wait for hooks.
func helpersInTheWay(in Input, target *revision.Revision) []*corev1.Pod {
	found := helpersToRemove(in)
	if len(found) > 0 && isImmediate(target) {
		found = slices.DeleteFunc(found, func(pod *corev1.Pod) bool { return ownContainer(pod) != revision.DeployerContainer })
	}
	return found
}

// outlivesItsStage is for the pods of preflights and checks, whose type is the name of their stage. A check's log is kept.
func outlivesItsStage(owner *revision.Revision, pod *corev1.Pod, running bool) bool {
	kind := pod.Labels[revision.HelperTypeLabel]
	if kind == "" || isHookPod(pod) || !running && kind != steps.StagePreflight {
		return false
	}
	state, _ := owner.State()
	return state.Stage != kind || owner.Phase().Finished()
}

func isHookPod(pod *corev1.Pod) bool {
	return strings.HasPrefix(pod.Labels[revision.HelperTypeLabel], hookTypePrefix)
}

// helper returns the revision's deployer or hook pod of this name as our own container has left it, or nil.
func (in Input) helper(owner *revision.Revision, name string) *corev1.Pod {
	for _, pod := range in.Helpers {
		if pod.Name == name && owner.HasHelper(pod) {
			return withoutSidecars(pod)
		}
	}
	return nil
}

// ownerOfHelper is nil unless the pod works for a revision that we roll out.
func (in Input) ownerOfHelper(pod *corev1.Pod) *revision.Revision {
	return in.Revisions.NewestWhere(func(r *revision.Revision) bool { return r.HasHelper(pod) && !r.Ignored() })
}

func deletedByForce(pod *corev1.Pod) bool { return ptr.Deref(pod.DeletionGracePeriodSeconds, 1) == 0 }

// nodeTimeLeft is how long the kubelet still has to confirm that a terminating pod has stopped.
func nodeTimeLeft(pod *corev1.Pod, now time.Time) time.Duration {
	return pod.DeletionTimestamp.Add(nodeSlack).Sub(now)
}

// mayStillRun reports whether a hook pod's node has failed to confirm its deletion, as a node does that is cut off.
func mayStillRun(pod *corev1.Pod, now time.Time) bool {
	return isHookPod(pod) && pod.DeletionTimestamp != nil && !revision.PodEnded(withoutSidecars(pod)) && nodeTimeLeft(pod, now) <= 0
}

func mayStillRunMessage(podName string) string {
	return fmt.Sprintf("pod %s was deleted without its node confirming that it has stopped, so it may still run", podName)
}

// removePod deletes a deployer or hook pod, by force once its node has failed to confirm for too long.
func (r *Result) removePod(pod *corev1.Pod, now time.Time) {
	switch {
	case pod.DeletionTimestamp == nil:
		r.add(DeletePod{Pod: pod})
	case nodeTimeLeft(pod, now) > 0:
		r.requeueAfter(nodeTimeLeft(pod, now))
	case !deletedByForce(pod):
		if r.add(DeletePod{Pod: pod, Force: true}); mayStillRun(pod, now) {
			r.add(Event{corev1.EventTypeWarning, "HookMayStillRun", mayStillRunMessage(pod.Name)})
		}
	}
}

// interrupted reports whether the cluster ended the pod, or is ending it, so that its exit code says nothing.
func interrupted(pod *corev1.Pod) bool {
	if pod.DeletionTimestamp != nil {
		return true
	}
	if !revision.PodEnded(pod) || pod.Status.Reason == "DeadlineExceeded" {
		return false
	}
	// The kubelet gives a pod a reason only when it evicts or rejects it.
	if pod.Status.Reason != "" || revision.PodCondition(pod, corev1.DisruptionTarget).Status == corev1.ConditionTrue {
		return true
	}
	// The kubelet gives these reasons for a container that went missing, as in a reboot.
	return slices.ContainsFunc(pod.Status.ContainerStatuses, func(status corev1.ContainerStatus) bool {
		ended := status.State.Terminated
		return ended != nil && (ended.Reason == "ContainerStatusUnknown" || ended.Reason == "Unknown")
	})
}

func containerStatus(pod *corev1.Pod, container string) corev1.ContainerStatus {
	for _, status := range pod.Status.ContainerStatuses {
		if status.Name == container {
			return status
		}
	}
	return corev1.ContainerStatus{}
}
