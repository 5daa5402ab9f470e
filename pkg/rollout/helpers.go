package rollout

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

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
		owner := in.Revisions.NewestWhere(func(r *revision.Revision) bool { return r.HasHelper(pod) })
		if owner == nil || owner.Ignored() {
			continue
		}
		running := !revision.PodEnded(pod)
		switch phase := owner.Phase(); {
		case phase == revision.New, phase == revision.Failed && owner.Cancelled():
			found = append(found, pod)
		case running && owner != newest:
			found = append(found, pod)
		case running && phase.Finished() && !endsByItself(owner, pod):
			found = append(found, pod)
		}
	}
	return found
}

// endsByItself reports whether the kubelet is about to stop the pod at its deadline, which keeps its log.
func endsByItself(owner *revision.Revision, pod *corev1.Pod) bool {
	state, _ := owner.State()
	return state.Expired && pod.Status.Phase == corev1.PodRunning && pod.Spec.ActiveDeadlineSeconds != nil && pod.DeletionTimestamp == nil
}

// removePod deletes a deployer or hook pod, by force once its node has failed to confirm for too long.
func (r *Result) removePod(pod *corev1.Pod, now time.Time) {
	if pod.DeletionTimestamp == nil {
		r.add(DeletePod{Pod: pod})
		return
	}
	if left := pod.DeletionTimestamp.Add(nodeSlack).Sub(now); left > 0 {
		r.requeueAfter(left)
	} else if ptr.Deref(pod.DeletionGracePeriodSeconds, 1) > 0 {
		r.add(DeletePod{Pod: pod, Force: true})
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
