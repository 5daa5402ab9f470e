package rollout

import (
	corev1 "k8s.io/api/core/v1"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// restoreStage follows every rollout: it gives the serving revision the replicas, and all others none.
// After a failure that is going back, by the rules of the failed revision's strategy.
type restoreStage struct{ stageInfo }

var _ stage = restoreStage{}

func (restoreStage) advance(o *observed, d *draft) outcome {
	newest := lastToMove(o.Revisions)
	if awaitsNewRevision(o.Input) || awaitsDeployerOutcome(o.Revisions) || deployerRuns(o.Input, newest) {
		return wait
	}
	if newest.Phase() == revision.Unknown && o.counts.old().specReplicas > 0 {
		return wait // Without its phase, nothing says whether to go back.
	}
	d.fleet = o.strategy.restore(o.counts, o.replicas, newest.Phase())
	if o.target != nil {
		d.target.Spec.MinReadySeconds = o.Config.Spec.MinReadySeconds
	}
	announceSizes(o, d)
	return wait
}

func deployerRuns(in Input, r *revision.Revision) bool {
	deployer := in.helper(r, r.DeployerPodName())
	return deployer != nil && deployer.Status.Phase == corev1.PodRunning
}

// announceSizes sends events for resizes outside a rollout, which has no log to write them to.
func announceSizes(o *observed, d *draft) {
	announce := func(r *revision.Revision, size int) {
		if r.Size() != size {
			d.event(corev1.EventTypeNormal, "ReplicationControllerScaled", "Scaled %s from %d to %d", r.Name, r.Size(), size)
		}
	}
	for i, other := range o.others {
		announce(other, d.fleet.from[i].specReplicas)
	}
	if o.target != nil {
		announce(o.target, d.fleet.to.specReplicas)
	}
}

// awaitsNewRevision reports whether a new revision may be about to be created. If the same change raised
// spec.replicas, the new revision is to get those pods.
func awaitsNewRevision(in Input) bool {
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
