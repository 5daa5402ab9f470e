package rollout

import (
	corev1 "k8s.io/api/core/v1"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// restoreStage follows every rollout: it gives the serving revision the replicas, and all others none.
// After a failure that is going back, by the rules of the failed revision's strategy.
type restoreStage struct{ position }

var _ stage = restoreStage{}

func (restoreStage) advance(f *facts, d *draft) outcome {
	newest := f.Revisions.Newest()
	if awaitsNewRevision(f.Input) || awaitsDeployerOutcome(f.Revisions) || deployerRuns(f.Input, newest) {
		return wait
	}
	if newest.Phase() == revision.Unknown && f.observed.old().specReplicas > 0 {
		return wait // Without its phase, nothing says whether to go back.
	}
	d.fleet = f.strategy.restore(f.observed, f.replicas, newest.Phase())
	if f.target != nil {
		d.target.Spec.MinReadySeconds = f.Config.Spec.MinReadySeconds
	}
	announceSizes(f, d)
	return wait
}

func deployerRuns(in Input, r *revision.Revision) bool {
	deployer := in.helper(r, r.DeployerPodName())
	return deployer != nil && deployer.Status.Phase == corev1.PodRunning
}

// announceSizes sends events for the resizes outside a rollout, where no log takes them.
func announceSizes(f *facts, d *draft) {
	announce := func(r *revision.Revision, size int) {
		if r.Size() != size {
			d.event(corev1.EventTypeNormal, "ReplicationControllerScaled", "Scaled %s from %d to %d", r.Name, r.Size(), size)
		}
	}
	for i, other := range f.others {
		announce(other, d.fleet.from[i].specReplicas)
	}
	if f.target != nil {
		announce(f.target, d.fleet.to.specReplicas)
	}
}

// awaitsNewRevision reports whether a new revision may be on its way. Replicas that came with the same
// change are meant for that one.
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
