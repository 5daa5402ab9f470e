package deploymentconfig

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/registry/rest"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

type retryREST struct{ action }

var _ rest.NamedCreater = (*retryREST)(nil)

// Create starts a failed rollout afresh. The deployment controller first removes the pods of the earlier try.
func (r *retryREST) Create(ctx context.Context, name string, body runtime.Object, validate rest.ValidateObjectFunc, options *metav1.CreateOptions) (runtime.Object, error) {
	request := body.(*apps.DeploymentRequest)
	if err := admit(ctx, name, request.Name, body, validate); err != nil {
		return nil, err
	}
	config, err := r.storage.config(ctx, name)
	if err != nil {
		return nil, err
	}
	return asInternal(config), r.storage.editRevision(ctx, config, config.Status.LatestVersion, options, func(latest *revision.Revision) error {
		switch other := checkRevision(request, latest); {
		case other != nil:
			return other
		case config.Spec.Paused:
			return stateError(name, field.NewPath("spec", "paused"), "it is paused; resume it, and then retry")
		case config.Status.LatestVersion == 0:
			return stateError(name, latestVersionPath, "it has never been rolled out; start its first rollout with 'kubectl dc latest %s'", name)
		case latest == nil:
			return stateError(name, latestVersionPath, "its latest revision %s is missing, and is rolled out once it has been created again; 'kubectl dc status %s' shows what that waits for",
				revision.Name(name, config.Status.LatestVersion), name)
		case latest.Phase().Active():
			return stateError(name, latestVersionPath, "%s is still running; wait for it with 'kubectl dc status %s', or cancel it first", latest.Name, name)
		case latest.Phase() == revision.Complete:
			return stateError(name, latestVersionPath, "%s is complete; start another rollout with 'kubectl dc latest %s'", latest.Name, name)
		}
		latest.SetPhase(revision.New)
		latest.Uncancel()
		return nil
	})
}
