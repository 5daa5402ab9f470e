package rollout

import (
	"slices"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/history"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/traffic"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// AtRest is true only if Plan has nothing to do for the config, provided that it has no deployer or hook pods.
// It reads no revision's template or encoded config, so it costs far less than Plan.
func AtRest(config *appsv1.DeploymentConfig, revisions revision.List) bool {
	newest := revisions.Newest()
	if newest == nil || newest.Phase() != revision.Complete || traffic.Steerer(revisions) != nil || !history.Vouches(config, newest.Number) {
		return false
	}
	if newest.Size() != int(config.Spec.SteadyReplicas()) || newest.Spec.MinReadySeconds != config.Spec.MinReadySeconds {
		return false
	}
	return !slices.ContainsFunc(revisions, func(r *revision.Revision) bool {
		return r.Phase() == revision.Complete && r.Cancelled() || r != newest && !r.Idle()
	})
}
