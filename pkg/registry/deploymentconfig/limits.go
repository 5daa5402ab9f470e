package deploymentconfig

import (
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

const (
	// maxErrors bounds an answer. The library joins errors in quadratic time.
	maxErrors = 50
	// maxTriggers bounds what one config asks of registries.
	maxTriggers = 50
)

// A config that was stored before a limit applied may stay as large as it is, so that it can be scaled and deleted.

func checkSize(config, old *appsv1.DeploymentConfig) field.ErrorList {
	at := field.NewPath("spec", "template")
	encoded, err := revision.Encode(config)
	if err != nil {
		return field.ErrorList{field.InternalError(at, err)}
	}
	if len(encoded) <= revision.MaxEncodedConfigBytes || !grows(config, old) {
		return nil
	}
	return field.ErrorList{field.Invalid(at, field.OmitValueType{}, fmt.Sprintf(
		"the config is %d bytes as JSON, and the limit is %d bytes (%d KiB) because each revision keeps it in an annotation; move large values to a ConfigMap",
		len(encoded), revision.MaxEncodedConfigBytes, revision.MaxEncodedConfigBytes>>10))}
}

// grows leaves out what scaling changes.
func grows(config, old *appsv1.DeploymentConfig) bool {
	size := func(config appsv1.DeploymentConfig) int {
		config.Spec.Replicas, config.Generation, config.Status = 0, 0, appsv1.DeploymentConfigStatus{}
		encoded, _ := revision.Encode(&config) // The caller has encoded the new one, and the store the old one.
		return len(encoded)
	}
	return size(*config) > size(*old)
}

func checkTriggerCount(config, old *appsv1.DeploymentConfig) field.ErrorList {
	if count := len(config.Spec.Triggers); count > max(maxTriggers, len(old.Spec.Triggers)) {
		return field.ErrorList{field.TooMany(field.NewPath("spec", "triggers"), count, maxTriggers)}
	}
	return nil
}

func firstErrors(errs field.ErrorList) field.ErrorList {
	if len(errs) <= maxErrors {
		return errs
	}
	next := errs[maxErrors]
	return append(errs[:maxErrors:maxErrors], &field.Error{
		Type: next.Type, Field: next.Field, BadValue: field.OmitValueType{}, Detail: fmt.Sprintf("%d more errors from here on are left out", len(errs)-maxErrors),
	})
}

// refuseManyMetadataErrors comes before an update's validation, in which the library reports all errors of the metadata itself.
func refuseManyMetadataErrors(object runtime.Object) error {
	metadata := &object.(*apps.DeploymentConfig).ObjectMeta
	if len(metadata.Labels)+len(metadata.Annotations)+len(metadata.Finalizers)+len(metadata.OwnerReferences)+len(metadata.ManagedFields) > maxErrors {
		if errs := apivalidation.ValidateObjectMeta(metadata, true, apivalidation.NameIsDNSSubdomain, field.NewPath("metadata")); len(errs) > maxErrors {
			return apierrors.NewInvalid(appsv1.ConfigKind.GroupKind(), metadata.Name, firstErrors(errs))
		}
	}
	return nil
}
