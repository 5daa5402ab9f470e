package rollout

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// recreate stops all old pods before it starts a new one.
type recreate struct {
	params *appsv1.RecreateDeploymentStrategyParams
}

const (
	stageDrain = "drain"
	// stageProve starts one pod, so that a broken template does not start them all.
	stageProve = "prove"
)

func (s recreate) stages(first bool) []stage {
	var prove []stage
	if !first {
		prove = []stage{moveStage{position: position{name: stageProve, part: shifting}, limit: new(1)}}
	}
	return slices.Concat(
		hookStages("pre", "pre", beforeShift, s.params.Pre),
		[]stage{moveStage{position: position{name: stageDrain, part: betweenVersions}, limit: new(0)}},
		hookStages("mid", "mid", betweenVersions, s.params.Mid),
		prove,
		[]stage{shiftStage(false)},
		hookStages("post", "post", afterShift, s.params.Post),
		closingStages(),
	)
}

func (recreate) move(current fleet, request moveRequest) move {
	next := recreateMove(current, request.replicas, request.goal)
	return move{next: next, arrived: next.arrived(request.goal, request.replicas) && next.drained()}
}

// recreateMove stops all old pods, and asks for goal new ones only when the last old one is gone.
func recreateMove(f fleet, replicas, goal int) fleet {
	gone := f.drained()
	f = f.clone()
	f.shrinkOld(f.old().specReplicas)
	f.to.shrink(f.to.specReplicas - replicas)
	if gone {
		f.to.specReplicas = max(f.to.specReplicas, goal)
	}
	return f
}

// drained reports whether no old pod runs, and none is about to be created.
func (f fleet) drained() bool {
	old := f.old()
	return old.specReplicas == 0 && old.statusReplicas == 0 && f.otherPods == 0
}

func (recreate) updatePeriod() time.Duration { return 0 }

func (recreate) oldPodsLeft(f fleet) int { return f.old().specReplicas + f.otherPods }

func (recreate) scaleUp(f *facts, at position, current fleet, before int) fleet {
	switch {
	case at.part == beforeShift || at.name == stageDrain && current.old().specReplicas > 0:
		next, _ := scaleUpOld(current, f.replicas, before == 0 && current.total() == 0 && !f.Config.Spec.Test && onlyServingHasPods(f))
		return next
	case at.part >= shifting && at.name != stageProve && current.drained():
		return scaleUpTarget(current, f.replicas)
	}
	return current
}

// onlyServingHasPods is false while a pod of another revision may still run.
func onlyServingHasPods(f *facts) bool {
	serving := f.Revisions.Serving()
	return serving != nil &&
		!slices.ContainsFunc(f.observed.from, func(c replicaCounts) bool { return !c.serving && c.statusReplicas > 0 }) &&
		!slices.ContainsFunc(f.Pods, func(pod *corev1.Pod) bool { return !serving.Runs(pod) && !revision.PodEnded(pod) })
}

func (recreate) restore(current fleet, replicas int, _ revision.Phase) fleet {
	return recreateMove(current, replicas, replicas)
}

func (recreate) minAvailable(replicas int) int { return replicas }
