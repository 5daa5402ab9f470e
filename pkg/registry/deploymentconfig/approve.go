package deploymentconfig

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/registry/rest"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/steps"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

type approveREST struct{ action }

var _ rest.NamedCreater = (*approveREST)(nil)

func (*approveREST) New() runtime.Object { return &apps.DeploymentApproval{} }

// Create records the user's approval on the latest revision. The request must name that revision.
func (r *approveREST) Create(ctx context.Context, name string, body runtime.Object, validate rest.ValidateObjectFunc, options *metav1.CreateOptions) (runtime.Object, error) {
	var request appsv1.DeploymentApproval
	if err := Scheme.Convert(body, &request, nil); err != nil {
		return nil, err
	}
	if err := admit(ctx, name, request.Name, body, validate); err != nil {
		return nil, err
	}
	at := field.NewPath("revision")
	return r.editLatest(ctx, name, options, func(config *appsv1.DeploymentConfig, latest *revision.Revision) error {
		switch version := config.Status.LatestVersion; {
		case version == 0:
			return stateError(name, at, "there is nothing to approve, because it has never been rolled out")
		case request.Revision != version:
			return stateError(name, at, "revision %d is not the latest, which is %d; look at that one with 'kubectl dc status %s'", request.Revision, version, name)
		case latest == nil || latest.Number != version:
			return stateError(name, at, "there is nothing to approve yet, because %s has not been created", revision.Name(name, version))
		}
		if err := steps.Approve(latest, request, userName(ctx), time.Now()); err != nil {
			return stateError(name, at, "%v", err)
		}
		return nil
	})
}
