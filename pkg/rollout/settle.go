package rollout

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// settle sizes the revisions outside a rollout: the serving one gets the replicas and all others none.
// After a failure that is the way back, and it follows the failed strategy's own rules.
func settle(in Input) Result {
	newest, serving := in.Revisions.Newest(), in.Revisions.Serving()
	deployer := in.helper(newest, newest.DeployerPodName())
	if awaitsRevision(in) || awaitsOutcome(in.Revisions) || deployer != nil && deployer.Status.Phase == corev1.PodRunning {
		return Result{}
	}
	replicas := int(in.Config.Spec.SteadyReplicas())
	if serving == nil {
		replicas = 0
	}
	before, others := survey(in, serving)
	if newest.Phase() == revision.Unknown && before.old().asked > 0 {
		return Result{} // Nothing says which way its rollout went.
	}
	next := settleMove(in, before, replicas)

	changed := resize(others, next.from)
	if serving != nil && (next.to.asked != before.to.asked || serving.Spec.MinReadySeconds != in.Config.Spec.MinReadySeconds) {
		serving = serving.Copy()
		serving.SetSize(next.to.asked)
		serving.Spec.MinReadySeconds = in.Config.Spec.MinReadySeconds
		changed = append(changed, serving)
	}
	var result Result
	for _, r := range changed {
		result.add(UpdateRevision{r})
		if was := in.Revisions.Get(r.Number).Size(); was != r.Size() {
			result.add(Event{corev1.EventTypeNormal, "ReplicationControllerScaled", fmt.Sprintf("Scaled %s from %d to %d", r.Name, was, r.Size())})
		}
	}
	return result
}

// awaitsRevision reports whether a new revision may be on its way. Replicas that came with the same
// change are meant for that one.
func awaitsRevision(in Input) bool {
	config := in.Config
	if config.Spec.Paused {
		return false
	}
	if config.Status.ObservedGeneration < config.Generation {
		return true
	}
	return config.Status.LatestVersion > in.Revisions.Newest().Number &&
		config.Status.Condition(appsv1.DeploymentProgressing).Reason == appsv1.ReasonRevisionCreated
}

func settleMove(in Input, f fleet, replicas int) fleet {
	newest := in.Revisions.Newest()
	config, err := newest.Config()
	if err != nil {
		config = in.Config
	}
	switch strategy := strategyOf(config); {
	case strategy.Type == appsv1.DeploymentStrategyTypeRecreate:
		return recreateMove(f, replicas, replicas)
	case config.Spec.Strategy.Type == appsv1.DeploymentStrategyTypeCustom && newest.Phase() == revision.Complete:
		// The user's program has vouched for it.
		return rollingMove(f, bounds{replicas: replicas, unavailable: replicas}, replicas)
	case config.Spec.Strategy.Type == appsv1.DeploymentStrategyTypeCustom:
		return rollingMove(f, bounds{replicas: replicas, surge: replicas}, replicas)
	default:
		return rollingMove(f, rollingBounds(strategy.RollingParams, replicas), replicas)
	}
}
