package deploymentconfig

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/registry/rest"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

type cancelREST struct{ action }

var _ rest.NamedCreater = (*cancelREST)(nil)

// Create cancels the latest rollout.
func (r *cancelREST) Create(ctx context.Context, name string, body runtime.Object, validate rest.ValidateObjectFunc, options *metav1.CreateOptions) (runtime.Object, error) {
	return r.requestOnLatest(ctx, name, body, validate, options, func(config *appsv1.DeploymentConfig, latest *revision.Revision) error {
		switch {
		case config.Status.LatestVersion == 0:
			return stateError(name, latestVersionPath, "there is nothing to cancel, because it has never been rolled out")
		case latest == nil:
			return stateError(name, latestVersionPath, "there is nothing to cancel yet, because its latest revision has not been created; try again when it has")
		case !latest.Phase().Active():
			return stateError(name, latestVersionPath, "there is nothing to cancel, because %s is already %s; undo goes back to an earlier revision", latest.Name, latest.Phase())
		case !latest.Cancelled():
			latest.Cancel(revision.ReasonCancelled)
		}
		return nil
	})
}
