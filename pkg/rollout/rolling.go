package rollout

import (
	"math"

	"k8s.io/apimachinery/pkg/util/intstr"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
)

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

// MinAvailable is the number of available pods that the config's strategy never goes below by choice.
func MinAvailable(config *appsv1.DeploymentConfig) int32 {
	replicas := config.Spec.Replicas
	if strategy := config.Spec.Strategy; strategy.Type == appsv1.DeploymentStrategyTypeRolling {
		return replicas - int32(rollingBounds(strategy.RollingParams, int(replicas)).unavailable)
	}
	return replicas
}

// rollingMove takes one step towards goal new pods: it removes the old pods that availability can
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
	f.to.shrink(f.to.asked - b.replicas)
	// Short of the whole, as at a gate, old pods make up the rest.
	keep := b.replicas - max(goal, f.to.asked)

	// What an abandoned rollout left unavailable serves nobody.
	for i := range f.from {
		if !f.from[i].serving {
			f.from[i].shrink(min(f.from[i].unavailable(), f.old().asked-keep))
		}
	}
	// The serving revision's unavailable pods may recover, so they count against the bound as if they were available.
	spare := f.old().asked - (b.replicas - b.unavailable)
	if !f.to.unconfirmed {
		spare += f.to.available
	}
	f.shrinkOld(min(spare, f.old().asked-keep))

	room := b.replicas + b.surge - f.total()
	f.to.asked += max(0, min(room, goal-f.to.asked))
	return f
}
