// Package traffic decides where a config's requests go, and what that makes of the user's Service and routes.
package traffic

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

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
	// Gated says that the canary's pods are to be kept out of the user's Services.
	Gated bool
	// StableServes and CanaryServes say which of the two have a healthy pod.
	StableServes, CanaryServes bool
}

// Steerer returns the revision that steers traffic, or nil. The next one starts only after it has handed back.
func Steerer(revisions revision.List) *revision.Revision {
	return revisions.NewestWhere(func(r *revision.Revision) bool { return r.Traffic().Steers() })
}

// AimOf decides where the requests go. It avoids a revision without a healthy pod if another has one,
// but a canary stands in only if its step gives it some traffic.
func AimOf(canary *revision.Revision, revisions revision.List, pods []*corev1.Pod) Aim {
	// After a restore all pods start at once. The canary must not get the traffic for being the first to be ready.
	state, _ := canary.State()
	serves := func(r *revision.Revision) bool {
		restored := r == revisions.Serving() && r.CreationTimestamp.After(state.StartedAt)
		return r.Size() > 0 && (len(ReadyPods(r, pods)) > 0 || restored)
	}
	asked, aim := canary.Traffic(), Aim{Stable: revisions.Serving(), CanaryServes: canary.Size() > 0 && len(HealthyPods(canary, pods)) > 0}
	if asked.HandBack || aim.Stable == nil || aim.Stable == canary {
		return Aim{}
	}
	if !serves(aim.Stable) {
		aim.Stable = cmp.Or(revisions.NewestWhere(func(r *revision.Revision) bool { return r != canary && serves(r) }), aim.Stable)
	}
	aim.StableServes = serves(aim.Stable)
	percent := min(max(*asked.Asked, 0), 100)
	standsIn := percent > 0 && !aim.StableServes
	if !canary.Phase().Started() || canary.Cancelled() {
		aim.Gated, aim.Withdraws = asked.UsesGate && !asked.Promoted && !standsIn, true
		// Without old pods to switch to, the Service has to select all Ready pods while the strategy brings them back.
		gone := canary.Size() == 0 && canary.Status.Replicas == 0 && canary.Status.ObservedGeneration >= canary.Generation
		if gone || asked.Promoted || asked.Steered == nil || !aim.StableServes && (standsIn || asked.UsesGate) {
			return Aim{Gated: aim.Gated}
		}
		return aim
	}
	switch aim.Gated = asked.UsesGate && percent < 100; {
	case aim.CanaryServes && standsIn:
		aim.Percent = 100
	case aim.CanaryServes:
		aim.Percent = percent
	}
	return aim
}

// LoadBearer returns the one revision by whose pods an autoscaler should judge, or nil if all revisions share the load by their pods.
func LoadBearer(revisions revision.List) *revision.Revision {
	steerer := Steerer(revisions)
	switch {
	case steerer == nil:
		return nil
	case ptr.Deref(steerer.Traffic().Steered, 0) == 100 && steerer.Size() > 0:
		return steerer
	}
	return revisions.Serving()
}

// ReadyPods picks the revision's pods that the user's Services send requests to.
func ReadyPods(r *revision.Revision, pods []*corev1.Pod) []*corev1.Pod {
	return slices.DeleteFunc(slices.Clone(pods), func(pod *corev1.Pod) bool { return !r.Runs(pod) || !revision.PodReady(pod) })
}

// HealthyPods picks the revision's pods that can take requests, whether or not they are gated.
func HealthyPods(r *revision.Revision, pods []*corev1.Pod) []*corev1.Pod {
	return slices.DeleteFunc(slices.Clone(pods), func(pod *corev1.Pod) bool { return !r.Runs(pod) || !revision.PodHealthy(pod) })
}
