// Package apierror classifies the host's errors.
package apierror

import apierrors "k8s.io/apimachinery/pkg/api/errors"

// IsRefusal reports whether authorization, validation or admission has turned a write down, as opposed to an outage or a conflict.
func IsRefusal(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err)
}
