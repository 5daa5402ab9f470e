package rollout

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/dc-apiserver/dc-apiserver/pkg/release/steps"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout/diagnose"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout/podspec"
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
		running := !revision.PodEnded(diagnose.WithoutSidecars(pod))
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

// helpersInTheWay lists the helper pods that must be gone before a New revision starts. An `undo --now` waits only for deployer pods.
func helpersInTheWay(in Input, target *revision.Revision) []*corev1.Pod {
	found := helpersToRemove(in)
	if len(found) > 0 && entryOf(in, target).Now {
		found = slices.DeleteFunc(found, func(pod *corev1.Pod) bool { return diagnose.OwnContainer(pod) != revision.DeployerContainer })
	}
	return found
}

// outlivesItsStage reports whether a preflight or check pod is left over. Their type label is the name of their stage.
// A check pod that has ended is kept for its log.
func outlivesItsStage(owner *revision.Revision, pod *corev1.Pod, running bool) bool {
	kind := pod.Labels[revision.HelperTypeLabel]
	if kind == "" || podspec.IsHook(pod) || !running && kind != steps.StagePreflight {
		return false
	}
	state, _ := owner.State()
	return state.Stage != kind || owner.Phase().Finished()
}

// helper returns the revision's helper pod of this name, with a phase that ignores injected sidecars, or nil.
func (in Input) helper(owner *revision.Revision, name string) *corev1.Pod {
	for _, pod := range in.Helpers {
		if pod.Name == name && owner.HasHelper(pod) {
			return diagnose.WithoutSidecars(pod)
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

// mayStillRun reports whether a hook pod's node has failed to confirm its deletion, as happens in a network partition.
func mayStillRun(pod *corev1.Pod, now time.Time) bool {
	return podspec.IsHook(pod) && pod.DeletionTimestamp != nil && !revision.PodEnded(diagnose.WithoutSidecars(pod)) && nodeTimeLeft(pod, now) <= 0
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

// ungatePod removes the scheduling gate once the pod's UID is stored on the revision.
func (d *draft) ungatePod(pod *corev1.Pod, stored types.UID) {
	if pod.UID == stored && podspec.HasGate(pod) && pod.DeletionTimestamp == nil {
		d.add(UngatePod{pod})
	}
}

func podBuilder(o *observed, d *draft) podspec.Builder {
	return podspec.Builder{Revision: o.target, Strategy: o.settings, Sidecars: d.state.HookSidecars}
}

// helpersToStop lists the deployer and hook pods that must stop but whose logs are wanted: those in which only
// sidecars still run, and those of a rollout that has outlasted activeDeadlineSeconds.
func helpersToStop(in Input) []*corev1.Pod {
	var found []*corev1.Pod
	for _, pod := range in.Helpers {
		if revision.PodEnded(pod) || pod.DeletionTimestamp != nil || diagnose.StopRequested(pod) {
			continue
		}
		if owner := in.ownerOfHelper(pod); owner != nil && (revision.PodEnded(diagnose.WithoutSidecars(pod)) || outlastedDeadline(owner, pod)) {
			found = append(found, pod)
		}
	}
	return found
}

func outlastedDeadline(owner *revision.Revision, pod *corev1.Pod) bool {
	if owner.Phase() != revision.Failed || pod.Status.Phase != corev1.PodRunning || pod.DeletionTimestamp != nil {
		return false
	}
	state, _ := owner.State()
	return state.Expired
}
