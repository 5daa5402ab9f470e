package apierror

import (
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// MaxErrors bounds the field errors in one response, because apimachinery joins them in quadratic time.
const MaxErrors = 50

// First cuts a list of errors to MaxErrors, and says so.
func First(errs field.ErrorList) field.ErrorList {
	if len(errs) <= MaxErrors {
		return errs
	}
	next := errs[MaxErrors]
	return append(errs[:MaxErrors:MaxErrors], &field.Error{
		Type: next.Type, Field: next.Field, BadValue: field.OmitValueType{}, Detail: fmt.Sprintf("%d more errors from here on are left out", len(errs)-MaxErrors),
	})
}

// ManyInMetadata returns an Invalid error if the metadata has more than MaxErrors errors. Call it before an update
// is validated, because k8s.io/apiserver then reports every error in the metadata, with no limit.
func ManyInMetadata(kind schema.GroupKind, object runtime.Object) error {
	metadata := object.(metav1.Object)
	if len(metadata.GetLabels())+len(metadata.GetAnnotations())+len(metadata.GetFinalizers())+len(metadata.GetOwnerReferences())+len(metadata.GetManagedFields()) > MaxErrors {
		if errs := apivalidation.ValidateObjectMetaAccessor(metadata, true, apivalidation.NameIsDNSSubdomain, field.NewPath("metadata")); len(errs) > MaxErrors {
			return apierrors.NewInvalid(kind, metadata.GetName(), First(errs))
		}
	}
	return nil
}
