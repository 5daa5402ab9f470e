// Package apierror classifies the host's errors, and limits the length of our validation errors.
package apierror

import (
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// IsRefusal reports whether authorization, validation or admission has turned a write down, as opposed to an outage or a conflict.
func IsRefusal(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err)
}

// IsUnserved reports whether a 404 means that the cluster does not serve the resource. The 404 for a missing object names that object.
func IsUnserved(err error) bool {
	status := (*apierrors.StatusError)(nil)
	return apierrors.IsNotFound(err) && errors.As(err, &status) &&
		(apierrors.IsUnexpectedServerError(err) || ptr.Deref(status.ErrStatus.Details, metav1.StatusDetails{}).Name == "")
}

// IgnoreNotFound is for a call that has nothing left to do if its object is gone.
func IgnoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
