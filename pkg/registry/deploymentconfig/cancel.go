package deploymentconfig

import (
	"cmp"
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/registry/rest"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/history"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

type cancelREST struct{ action }

var _ rest.NamedCreater = (*cancelREST)(nil)

// Create cancels the latest rollout, and records who did.
func (r *cancelREST) Create(ctx context.Context, name string, body runtime.Object, validate rest.ValidateObjectFunc, options *metav1.CreateOptions) (runtime.Object, error) {
	request := body.(*apps.DeploymentRequest)
	if err := cmp.Or(admit(ctx, name, request.Name, body, validate), checkReason(name, request.Reason)); err != nil {
		return nil, err
	}
	var latest *revision.Revision
	config, err := r.storage.editHistory(ctx, name, options, func(h history.History, config *appsv1.DeploymentConfig, revisions revision.List) error {
		latest = latestOf(config, revisions)
		if err := cmp.Or(checkRevision(request, latest), checkCancellable(config, latest)); err != nil || latest.Cancelled() {
			return err
		}
		h.End(latest, history.Ending{By: userName(ctx), At: time.Now(), Reason: request.Reason})
		return nil
	})
	if err != nil {
		return nil, err
	}
	return asInternal(config), r.storage.cancel(ctx, config, latest.Number, options)
}

func checkCancellable(config *appsv1.DeploymentConfig, latest *revision.Revision) error {
	switch name := config.Name; {
	case config.Status.LatestVersion == 0:
		return stateError(name, latestVersionPath, "there is nothing to cancel, because it has never been rolled out")
	case latest == nil:
		return stateError(name, latestVersionPath, "there is nothing to cancel yet, because its latest revision has not been created; try again when it has")
	case !latest.Phase().Active():
		return stateError(name, latestVersionPath, "there is nothing to cancel, because %s is already %s; undo goes back to an earlier revision", latest.Name, latest.Phase())
	}
	return nil
}

// cancel asks the planner to end the rollout of this revision.
func (s *Storage) cancel(ctx context.Context, config *appsv1.DeploymentConfig, number int64, options *metav1.CreateOptions) error {
	return s.editRevision(ctx, config, number, options, func(r *revision.Revision) error {
		err := checkCancellable(config, r)
		if err == nil && !r.Cancelled() {
			r.Cancel(revision.ReasonCancelled)
		}
		return err
	})
}
