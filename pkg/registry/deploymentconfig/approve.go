package deploymentconfig

import (
	"cmp"
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	genericrequest "k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/history"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

type approveREST struct{ action }

var _ rest.NamedCreater = (*approveREST)(nil)

func (*approveREST) New() runtime.Object { return &apps.DeploymentApproval{} }

// Create records the user's approval of the latest revision in the config's history.
func (r *approveREST) Create(ctx context.Context, name string, body runtime.Object, validate rest.ValidateObjectFunc, options *metav1.CreateOptions) (runtime.Object, error) {
	config, err := r.decide(ctx, name, body, validate, options, history.History.Approve)
	if err != nil {
		return nil, err
	}
	return asInternal(config), nil
}

type rejectREST struct{ approveREST }

// Create records the user's rejection of the latest revision, and cancels its rollout.
func (r *rejectREST) Create(ctx context.Context, name string, body runtime.Object, validate rest.ValidateObjectFunc, options *metav1.CreateOptions) (runtime.Object, error) {
	config, err := r.decide(ctx, name, body, validate, options, history.History.Reject)
	if err != nil {
		return nil, err
	}
	return asInternal(config), r.storage.cancel(ctx, config, config.Status.LatestVersion, options)
}

// decide applies an approval or a rejection to the history. The request must name the latest revision.
func (r *approveREST) decide(ctx context.Context, name string, body runtime.Object, validate rest.ValidateObjectFunc, options *metav1.CreateOptions,
	record func(history.History, *appsv1.DeploymentConfig, revision.List, *revision.Revision, history.Request) error,
) (*appsv1.DeploymentConfig, error) {
	request := history.Request{User: userName(ctx), Now: time.Now(), Policies: r.storage.host.Policies(genericrequest.NamespaceValue(ctx))}
	if err := Scheme.Convert(body, &request.DeploymentApproval, nil); err != nil {
		return nil, err
	}
	if err := cmp.Or(admit(ctx, name, request.Name, body, validate), checkReason(name, request.Reason)); err != nil {
		return nil, err
	}
	at := field.NewPath("revision")
	return r.storage.editHistory(ctx, name, options, func(h history.History, config *appsv1.DeploymentConfig, revisions revision.List) error {
		switch version := config.Status.LatestVersion; {
		case version == 0:
			return stateError(name, at, "there is nothing to approve, because it has never been rolled out")
		case request.Revision != version:
			return stateError(name, at, "revision %d is not the latest, which is %d; look at that one with 'kubectl dc status %s'", request.Revision, version, name)
		case revisions.Get(version) == nil:
			return stateError(name, at, "there is nothing to approve yet, because %s has not been created", revision.Name(name, version))
		}
		if err := record(h, config, revisions, revisions.Get(request.Revision), request); err != nil {
			return stateError(name, at, "%v", err)
		}
		return nil
	})
}
