package records

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/storage"
)

// translateError turns the host's error about a record into one about the served object. The object is absent only if
// a NotFound names its record and the definition still exists. Any error that the client did not cause becomes a 503.
func (s *Store) translateError(ctx context.Context, err error, at location) error {
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case apierrors.IsAlreadyExists(err):
		return storage.NewKeyExistsError(s.key(at), 0)
	case apierrors.IsConflict(err):
		return storage.NewResourceVersionConflictsError(s.key(at), 0)
	case apierrors.IsResourceExpired(err), storage.IsTooLargeResourceVersion(err), apierrors.IsTooManyRequests(err), apierrors.IsRequestEntityTooLargeError(err):
		return err
	case isNotFound(err, corev1.Resource("namespaces"), at.Namespace):
		return apierrors.NewNotFound(corev1.Resource("namespaces"), at.Namespace)
	case apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
		cause, _ := apierrors.StatusCause(err, corev1.NamespaceTerminatingCause)
		refusal := apierrors.NewForbidden(s.Resource, at.Name, fmt.Errorf("unable to create new content in namespace %s because it is being terminated", at.Namespace))
		refusal.ErrStatus.Details.Causes = []metav1.StatusCause{cause}
		return refusal
	}
	if lost := s.Definition.check(ctx); lost != nil {
		return lost
	}
	if isNotFound(err, Resource.GroupResource(), s.recordID(at).Name) {
		return storage.NewKeyNotFoundError(s.key(at), 0)
	}
	if apierrors.IsForbidden(err) || apierrors.IsInvalid(err) {
		return apierrors.NewServiceUnavailable(fmt.Sprintf("the cluster refuses dc-apiserver's request for the record of %s %s: %v", s.Resource, at, err))
	}
	return apierrors.NewServiceUnavailable(fmt.Sprintf("cannot reach the stored %s: %v", s.Resource, err))
}

// isNotFound reports whether this very object is missing. A URL that the host does not serve gives a 404 too.
func isNotFound(err error, resource schema.GroupResource, name string) bool {
	var status apierrors.APIStatus
	if !apierrors.IsNotFound(err) || apierrors.IsUnexpectedServerError(err) || !errors.As(err, &status) {
		return false
	}
	details := status.Status().Details
	return details != nil && details.Group == resource.Group && details.Kind == resource.Resource && details.Name == name
}
