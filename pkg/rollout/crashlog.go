package rollout

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout/diagnose"
	"github.com/dc-apiserver/dc-apiserver/pkg/serverkey"
)

// crashLogWait is the longest that a failed revision keeps its pods so that their log can be read.
const crashLogWait = 2 * time.Second

// CrashLogRequest asks for the log of a container that crashed in a failed rollout, before its pod is deleted.
type CrashLogRequest struct {
	Revision  *revision.Revision
	Pod       *corev1.Pod
	Container string
	// Previous says that the container has been restarted since.
	Previous bool
	crash    *corev1.ContainerStateTerminated
}

// MayAwaitCrashLog is a cheap test. If it is false, PendingCrashLog has no request for the revision.
func MayAwaitCrashLog(r *revision.Revision) bool {
	return r.Phase() == revision.Failed && r.Status.Replicas > 0 && !r.HasCrashLog()
}

// PendingCrashLog returns the request of the newest revision that has one, or nil.
func PendingCrashLog(in Input) *CrashLogRequest {
	for _, r := range slices.Backward(in.Revisions) {
		if !MayAwaitCrashLog(r) {
			continue
		}
		for _, pod := range in.Pods {
			if !r.Runs(pod) {
				continue
			}
			for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
				crash := status.LastTerminationState.Terminated
				if ended := status.State.Terminated; ended != nil && ended.ExitCode != 0 && pod.DeletionTimestamp == nil {
					crash = ended
				}
				if crash != nil && !status.Ready {
					return &CrashLogRequest{Revision: r, Pod: pod, Container: status.Name, Previous: status.State.Running != nil, crash: crash}
				}
			}
		}
	}
	return nil
}

// Answer returns the action that stores the end of the container's output.
func (c *CrashLogRequest) Answer(key serverkey.Key, output string) Action {
	r := c.Revision.Copy()
	r.SetCrashLog(key, fmt.Sprintf("--> The last lines of container %s in pod %s, which %s:", c.Container, c.Pod.Name, diagnose.Exited(c.crash)), output)
	return UpdateRevision{r}
}

// crashLogDelay is how long the planner still waits for a crash log before it deletes the failed revision's pods.
func crashLogDelay(in Input) time.Duration {
	pending := PendingCrashLog(in)
	if pending == nil {
		return 0
	}
	state, _ := pending.Revision.State()
	if left := state.EndedAt.Add(crashLogWait).Sub(in.Now); left <= crashLogWait {
		return left
	}
	return 0 // The annotation was edited.
}
