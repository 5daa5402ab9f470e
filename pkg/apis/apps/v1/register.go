package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupName is the API group.
const GroupName = "apps.openshift.io"

var (
	// SchemeGroupVersion is the group and version of this package's types.
	SchemeGroupVersion = schema.GroupVersion{Group: GroupName, Version: "v1"}
	// ConfigKind is what owner references to a config name.
	ConfigKind = SchemeGroupVersion.WithKind("DeploymentConfig")

	// SchemeBuilder collects the types, defaults and conversions.
	SchemeBuilder      = runtime.NewSchemeBuilder(addKnownTypes, RegisterDefaults)
	localSchemeBuilder = &SchemeBuilder
	// AddToScheme registers them.
	AddToScheme = localSchemeBuilder.AddToScheme
)

// Resource qualifies a resource name with this group.
func Resource(resource string) schema.GroupResource {
	return SchemeGroupVersion.WithResource(resource).GroupResource()
}

func addKnownTypes(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(SchemeGroupVersion,
		&DeploymentConfig{}, &DeploymentConfigList{}, &DeploymentRequest{}, &DeploymentApproval{},
		&DeploymentConfigRollback{}, &DeploymentLog{}, &DeploymentLogOptions{})
	metav1.AddToGroupVersion(scheme, SchemeGroupVersion)
	return nil
}
