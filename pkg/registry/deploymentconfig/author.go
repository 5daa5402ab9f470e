package deploymentconfig

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	genericrequest "k8s.io/apiserver/pkg/endpoints/request"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/history"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision/change"
)

func userName(ctx context.Context) string {
	if user, known := genericrequest.UserFrom(ctx); known {
		return revision.OneLine(user.GetName())
	}
	return ""
}

// may reports whether the request's user has a right in the request's namespace.
func (s *Storage) may(ctx context.Context, verb string, resource schema.GroupResource, subresource, name string) (bool, error) {
	user, _ := genericrequest.UserFrom(ctx)
	decision, _, err := s.host.Authorizer.Authorize(ctx, authorizer.AttributesRecord{
		User: user, Verb: verb, Namespace: genericrequest.NamespaceValue(ctx),
		APIGroup: resource.Group, Resource: resource.Resource, Subresource: subresource, Name: name, ResourceRequest: true,
	})
	if decision != authorizer.DecisionAllow && err != nil {
		return false, apierrors.NewServiceUnavailable(fmt.Sprintf("asking whether you may %s %s: %v", verb, resource, err))
	}
	return decision == authorizer.DecisionAllow, nil
}

// checkReason refuses a reason that the history would have to cut.
func checkReason(name, reason string) error {
	if len(reason) > history.MaxTextBytes {
		return apierrors.NewInvalid(appsv1.ConfigKind.GroupKind(), name, field.ErrorList{field.TooLong(field.NewPath("reason"), "", history.MaxTextBytes)})
	}
	return nil
}

// noteChange records in an annotation who asked for the next rollout. It ignores what the user sent in that annotation, except
// for the undo fields in an update that raises latestVersion. The rollback subresource fills those in, and reviewUndo has checked them.
func noteChange(ctx context.Context, config, old *appsv1.DeploymentConfig, raised bool) {
	next := change.Change{Revision: old.Status.LatestVersion + 1, By: userName(ctx)}
	if asked := change.Of(config); raised && asked.Revision == next.Revision && asked.BackTo > 0 {
		next.BackTo, next.Now, next.MayApprove, next.Reason = asked.BackTo, asked.Now, asked.MayApprove, asked.Reason
	}
	if raised || !revision.SameTemplate(config, old) {
		next.NoteOn(config)
	} else {
		change.Keep(config, old)
	}
}
