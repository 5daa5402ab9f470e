// Package apierror classifies the host's errors, and bounds our own.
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

// IsUnserved tells the answer of a cluster that lacks a resource from that for one missing object, which names it.
func IsUnserved(err error) bool {
	status := (*apierrors.StatusError)(nil)
	return apierrors.IsNotFound(err) && errors.As(err, &status) &&
		(apierrors.IsUnexpectedServerError(err) || ptr.Deref(status.ErrStatus.Details, metav1.StatusDetails{}).Name == "")
}
