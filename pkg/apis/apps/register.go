package apps

import (
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupName is the API group.
const GroupName = "apps.openshift.io"

// SchemeGroupVersion is the group with its internal version.
var SchemeGroupVersion = schema.GroupVersion{Group: GroupName, Version: runtime.APIVersionInternal}

// AddToScheme registers the internal types.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(SchemeGroupVersion,
		&DeploymentConfig{}, &DeploymentConfigList{}, &DeploymentRequest{}, &DeploymentApproval{},
		&DeploymentConfigRollback{}, &DeploymentLog{}, &DeploymentLogOptions{})
	return nil
}
