package deploymentconfig

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation/field"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// maxTriggers bounds what one config asks of registries.
const maxTriggers = 50

// checkSize refuses a config that is over the limit and has grown. One that is already too large can still be scaled and deleted.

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

// grows reports whether the encoded config is larger than before, ignoring the fields that scaling changes.
func grows(config, old *appsv1.DeploymentConfig) bool {
	size := func(config appsv1.DeploymentConfig) int {
		config.Spec.Replicas, config.Generation, config.Status = 0, 0, appsv1.DeploymentConfigStatus{}
		encoded, _ := revision.Encode(&config) // Both have been encoded before, so this cannot fail.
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
