package project

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	genericrequest "k8s.io/apiserver/pkg/endpoints/request"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"

	projectv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/project/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/limits/tenantlimit"
)

// The host cannot tell that a request for a project is about a namespace, so RoleBindings in that namespace would never apply.
// The chart therefore lets every user send these requests, and this package asks the host again, within the namespace.

// concurrentReviews bounds the access reviews of one user. A list takes one for each namespace.
const concurrentReviews = 4

// access asks the host directly. The server's own authorizer remembers a denial for seconds, and all requests share its rate limit.
type access struct {
	reviews authorizationclient.SubjectAccessReviewInterface
	users   *tenantlimit.Semaphores[string]
}

// onNamespace is a request for a namespace itself, or for all if the name is empty.
func onNamespace(verb, name string) authorizationv1.ResourceAttributes {
	return authorizationv1.ResourceAttributes{Verb: verb, Resource: "namespaces", Name: name, Namespace: name}
}

// asAdmin is the right that the role admin has in its own namespace.
func asAdmin(verb, name string) authorizationv1.ResourceAttributes {
	return authorizationv1.ResourceAttributes{Verb: verb, Group: projectv1.GroupName, Resource: "projects", Subresource: "admin", Name: name, Namespace: name}
}

// allows reports whether the caller has any of the rights.
func (a access) allows(ctx context.Context, rights ...authorizationv1.ResourceAttributes) (bool, error) {
	who, _ := genericrequest.UserFrom(ctx)
	release, acquired := a.users.Acquire(ctx, who.GetName())
	if !acquired {
		return false, ctx.Err()
	}
	defer release()
	spec := authorizationv1.SubjectAccessReviewSpec{User: who.GetName(), UID: who.GetUID(), Groups: who.GetGroups(), Extra: map[string]authorizationv1.ExtraValue{}}
	for key, values := range who.GetExtra() {
		spec.Extra[key] = values
	}
	for _, right := range rights {
		spec.ResourceAttributes = &right
		review, err := a.reviews.Create(ctx, &authorizationv1.SubjectAccessReview{Spec: spec}, metav1.CreateOptions{})
		if err != nil {
			return false, apierrors.NewServiceUnavailable("asking the host for the caller's rights: " + err.Error())
		}
		if review.Status.Allowed {
			return true, nil
		}
	}
	return false, nil
}

// require gives the same error for a namespace that exists and one that does not.
func (a access) require(ctx context.Context, name string, rights ...authorizationv1.ResourceAttributes) error {
	allowed, err := a.allows(ctx, rights...)
	if allowed || err != nil {
		return err
	}
	who, _ := genericrequest.UserFrom(ctx)
	return apierrors.NewForbidden(resource, name, fmt.Errorf("%s may not %s the namespace %s", who.GetName(), rights[0].Verb, name))
}

// visible returns the namespaces that the caller may get.
func (a access) visible(ctx context.Context, namespaces []corev1.Namespace) ([]corev1.Namespace, error) {
	if all, err := a.allows(ctx, onNamespace("get", "")); all || err != nil {
		return namespaces, err
	}
	allowed := make([]bool, len(namespaces))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(concurrentReviews)
	for i := range namespaces {
		group.Go(func() (err error) {
			allowed[i], err = a.allows(ctx, onNamespace("get", namespaces[i].Name))
			return err
		})
	}
	err := group.Wait()
	var kept []corev1.Namespace
	for i := range namespaces {
		if allowed[i] {
			kept = append(kept, namespaces[i])
		}
	}
	return kept, err
}
