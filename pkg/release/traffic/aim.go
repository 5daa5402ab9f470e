// Package traffic decides where a config's requests go, and what that makes of the user's Service and HTTPRoute.
package traffic

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// ConfigLabel names the config that steers a user's Service or route, or whose revision has a Service of its own.
const ConfigLabel = extension.Prefix + "traffic"

// Aim is how the user's Service and route should be now.
type Aim struct {
	// Stable gets the requests that the canary does not get. If it is nil, the Service and the route are handed back.
	Stable *revision.Revision
	// Percent is the canary's share.
	Percent int
	// Withdraws says that the rollout has ended without success.
	Withdraws bool
	// StableServes and CanaryServes say which of the two have a ready pod.
	StableServes, CanaryServes bool
}

// Steerer returns the revision that steers traffic, or nil. The next one starts only after it has handed back.
func Steerer(revisions revision.List) *revision.Revision {
	return revisions.NewestWhere(func(r *revision.Revision) bool { return r.Traffic().Steers() })
}

// AimOf decides where the requests go. It avoids a revision without a ready pod if another has one, except after a restore.
func AimOf(canary *revision.Revision, revisions revision.List, pods []*corev1.Pod) Aim {
	// After a restore all pods start at once. The canary must not get the traffic for being the first to be ready.
	state, _ := canary.State()
	restored := func(r *revision.Revision) bool {
		return r == revisions.Serving() && r.CreationTimestamp.After(state.StartedAt)
	}
	serves := func(r *revision.Revision) bool { return r.Size() > 0 && (len(ReadyPods(r, pods)) > 0 || restored(r)) }
	asked, aim := canary.Traffic(), Aim{Stable: revisions.Serving(), CanaryServes: serves(canary)}
	if asked.HandBack || aim.Stable == nil || aim.Stable == canary {
		return Aim{}
	}
	if !serves(aim.Stable) {
		aim.Stable = cmp.Or(revisions.NewestWhere(func(r *revision.Revision) bool { return r != canary && serves(r) }), aim.Stable)
	}
	aim.StableServes = serves(aim.Stable)

	switch {
	case !canary.Phase().Started() || canary.Cancelled():
		// Without old pods to switch to, the Service has to select all pods while the strategy brings them back.
		gone := canary.Size() == 0 && canary.Status.Replicas == 0 && canary.Status.ObservedGeneration >= canary.Generation
		if gone || asked.Promoted || asked.Steered == nil || !aim.StableServes {
			return Aim{}
		}
		aim.Withdraws = true
	case !aim.CanaryServes:
	case !aim.StableServes:
		aim.Percent = 100
	default:
		aim.Percent = min(max(*asked.Asked, 0), 100)
	}
	return aim
}

// ReadyPods picks the revision's pods that take requests.
func ReadyPods(r *revision.Revision, pods []*corev1.Pod) []*corev1.Pod {
	return slices.DeleteFunc(slices.Clone(pods), func(pod *corev1.Pod) bool { return !r.Runs(pod) || !revision.PodReady(pod) })
}
