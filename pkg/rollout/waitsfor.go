package rollout

import (
	"cmp"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// Obstacle says what an unfinished rollout waits for, or "" while it merely takes its time.
func Obstacle(in Input, target *revision.Revision) string {
	if target.Ignored() {
		return "the annotation " + revision.IgnoreAnnotation + " keeps it from being rolled out"
	}
	if target.Phase() == revision.New {
		if waitsFor := trafficReturn(in); waitsFor != "" {
			return waitsFor
		}
		if left := helpersInTheWay(in, target); len(left) > 0 {
			return fmt.Sprintf("pod %s of an earlier rollout has yet to stop", left[0].Name)
		}
		return ""
	}
	stages, state := storedStages(target)
	return revision.OneLine(obstacle(in, target, stages, state))
}

func obstacle(in Input, target *revision.Revision, stages []stage, state revision.State) string {
	if state.Refusal != "" {
		return state.Refusal
	}
	if awaitsReplicas(in, state) {
		return "it was scaled to zero, which proves nothing, and goes on when it has replicas again"
	}
	if pod := in.helper(target, target.DeployerPodName()); pod != nil && pod.Status.Phase == corev1.PodPending {
		if trouble := podTrouble(in, pod); trouble != "" {
			return trouble
		}
	}
	return cmp.Or(currentStage(stages, state).obstacle(in, target, state), Trouble(in, target))
}
