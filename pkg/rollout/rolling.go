package rollout

import (
	"cmp"
	"math"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/steps"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// rolling replaces pods a few at a time, within maxSurge and maxUnavailable.
type rolling struct {
	params *appsv1.RollingDeploymentStrategyParams
	// firstRollout may be nil. OpenShift hands a first rollout to Recreate, and templates rely on its hooks running then.
	firstRollout *appsv1.RecreateDeploymentStrategyParams
}

func (s rolling) stages(first bool) []stage {
	var inner appsv1.RecreateDeploymentStrategyParams
	if first && s.firstRollout != nil {
		inner = *s.firstRollout
	}
	return slices.Concat(
		hookStages("pre", "pre", beforeShift, s.params.Pre),
		hookStages(innerHookName("pre", s.params.Pre), "pre", beforeShift, inner.Pre),
		hookStages("mid", "mid", betweenVersions, inner.Mid),
		[]stage{shiftStage(!first)},
		hookStages(innerHookName("post", s.params.Post), "post", afterShift, inner.Post),
		hookStages("post", "post", afterShift, s.params.Post),
		closingStages(),
	)
}

// innerHookName keeps a Recreate hook's pod from taking the name of a Rolling hook's.
func innerHookName(point string, outer *appsv1.LifecycleHook) string {
	if outer != nil {
		return "recreate-" + point
	}
	return point
}

// With batchReplicas or more, a resize of fewer pods than are still starting waits until batchTime after the last update.
// A large rollout would otherwise make two updates for every pod, which conflict with the replication manager's.
const (
	batchReplicas = 20
	batchTime     = time.Second
)

func (s rolling) move(current fleet, request moveRequest) move {
	next := rollingMove(current, rollingBounds(s.params, request.replicas), request.goal)
	var result move
	if period := s.updatePeriod(); next.to.specReplicas > current.to.specReplicas && request.sinceScaleUp < period {
		next.to, result.delay, result.paced = current.to, period-request.sinceScaleUp, true
	}
	added, removed := next.to.specReplicas-current.to.specReplicas, current.old().specReplicas-next.old().specReplicas
	small := request.replicas >= batchReplicas && removed > 0 && max(added, removed) < current.to.unavailable() && next.old().specReplicas > 0
	if left := batchTime - request.sinceUpdate; small && left > 0 {
		next, result.delay = current, min(cmp.Or(result.delay, left), left)
	}
	result.next, result.arrived = next, next.arrived(request.goal, request.replicas)
	return result
}

// rollingMove makes one resize towards goal new pods: it removes the old pods that availability can
// spare, and then asks for as many new ones as the surge allows.
//
// With 4 replicas, a surge of 1 and 1 unavailable, as old/new pods:
//
//	4/0  one old pod can go, which leaves room for two new ones  → 3/2
//	3/2  no new pod is available, so nothing moves               → 3/2
//	3/2  both are available, so two old ones can go              → 1/4
//	1/4  a third is available                                    → 0/4
func rollingMove(f fleet, b bounds, goal int) fleet {
	f = f.clone()
	f.to.shrink(f.to.specReplicas - b.replicas)
	// If goal is below the replicas, as at a gate, old pods make up the rest.
	keep := b.replicas - max(goal, f.to.specReplicas)

	// The unavailable pods of failed and superseded revisions can go at once.
	for i := range f.from {
		if !f.from[i].serving {
			f.from[i].shrink(min(f.from[i].unavailable(), f.old().specReplicas-keep))
		}
	}
	// The serving revision's unavailable pods may recover, so they count against the bound as if they were available.
	spare := f.old().specReplicas - (b.replicas - b.unavailable)
	if !f.to.unobserved {
		spare += f.to.available
	}
	f.shrinkOld(min(spare, f.old().specReplicas-keep))

	room := b.replicas + b.surge - f.total()
	f.to.specReplicas += max(0, min(room, goal-f.to.specReplicas))
	return f
}

// bounds are the limits of the Rolling strategy, in pods.
type bounds struct {
	replicas    int
	surge       int
	unavailable int
}

// rollingBounds resolves percentages: the surge rounds up and the unavailability down.
// If both come to zero, one pod may be unavailable, since nothing could move otherwise.
func rollingBounds(params *appsv1.RollingDeploymentStrategyParams, replicas int) bounds {
	// The API refuses malformed bounds. In an edited annotation they count as zero, the most careful value.
	surge, _ := intstr.GetScaledValueFromIntOrPercent(params.MaxSurge, replicas, true)
	unavailable, _ := intstr.GetScaledValueFromIntOrPercent(params.MaxUnavailable, replicas, false)
	b := bounds{replicas: replicas, surge: min(max(surge, 0), math.MaxInt32), unavailable: max(unavailable, 0)}
	if b.surge == 0 && b.unavailable == 0 {
		b.unavailable = 1
	}
	b.unavailable = min(b.unavailable, replicas)
	return b
}

func (s rolling) updatePeriod() time.Duration { return seconds(*s.params.UpdatePeriodSeconds) }

func (rolling) oldPodsLeft(f fleet) int { return f.old().specReplicas }

// scaleUp gives added capacity to old pods while there are any, because they are known to work.
func (s rolling) scaleUp(o *observed, at stageInfo, current fleet, before int) fleet {
	switch at.part {
	case betweenVersions:
		return current
	case afterShift:
		return scaleUpTarget(current, o.replicas)
	}
	// Pods of the surge may never become available, so they do not count towards the added capacity.
	surge := 0
	if before >= 0 {
		surge = min(max(current.total()-before, 0), current.to.unavailable(), rollingBounds(s.params, o.replicas).surge)
	}
	gateAhead := !o.stored.First && nextGate(o, o.stored).pods != noGate.pods || steps.Remain(o.stored)
	wake := gateAhead || before == 0 && current.total() == 0 || slices.ContainsFunc(current.from, func(c replicaCounts) bool { return c.unapproved })
	next, grown := scaleUpOld(current, o.replicas+surge, wake && !o.Config.Spec.Test)
	if !grown && !gateAhead && next.to.specReplicas > 0 {
		next.to.specReplicas = max(next.to.specReplicas, o.replicas-next.old().specReplicas)
	}
	return next
}

func (s rolling) restore(current fleet, replicas int, _ revision.Phase) fleet {
	return rollingMove(current, rollingBounds(s.params, replicas), replicas)
}

func (s rolling) minAvailable(replicas int) int {
	return replicas - rollingBounds(s.params, replicas).unavailable
}
