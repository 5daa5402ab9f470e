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
		prove = []stage{moveStage{stageInfo: stageInfo{name: stageProve, part: shifting, optional: true}, limit: new(1)}}
	}
	return slices.Concat(
		hookStages("pre", "pre", beforeShift, s.params.Pre),
		[]stage{moveStage{stageInfo: stageInfo{name: stageDrain, part: betweenVersions}, limit: new(0)}},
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

func (recreate) scaleUp(o *observed, at stageInfo, current fleet, before int) fleet {
	switch {
	case at.part == beforeShift || at.name == stageDrain && current.old().specReplicas > 0:
		next, _ := scaleUpOld(current, o.replicas, before == 0 && current.total() == 0 && !o.Config.Spec.Test && onlyServingHasPods(o))
		return next
	case at.part >= shifting && at.name != stageProve && current.drained():
		return scaleUpTarget(current, o.replicas)
	}
	return current
}

// onlyServingHasPods is false while a pod of another revision may still run.
func onlyServingHasPods(o *observed) bool {
	serving := o.Revisions.Serving()
	return serving != nil &&
		!slices.ContainsFunc(o.counts.from, func(c replicaCounts) bool { return !c.serving && c.statusReplicas > 0 }) &&
		!slices.ContainsFunc(o.Pods, func(pod *corev1.Pod) bool { return !serving.Runs(pod) && !revision.PodEnded(pod) })
}

func (recreate) restore(current fleet, replicas int, _ revision.Phase) fleet {
	return recreateMove(current, replicas, replicas)
}

func (recreate) minAvailable(replicas int) int { return replicas }
