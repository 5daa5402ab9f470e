package v1

import (
	_ "embed"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupName is the API group.
const GroupName = "dc-apiserver.io"

// SchemeGroupVersion is the group and version of this package's types.
var SchemeGroupVersion = schema.GroupVersion{Group: GroupName, Version: "v1"}

// ReleasePolicies is the resource.
var ReleasePolicies = SchemeGroupVersion.WithResource("releasepolicies")

// Definition is the CustomResourceDefinition, as YAML.
//
//go:embed dc-apiserver.io_releasepolicies.yaml
var Definition []byte

// AddToScheme registers the types.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(SchemeGroupVersion, &ReleasePolicy{}, &ReleasePolicyList{})
	metav1.AddToGroupVersion(scheme, SchemeGroupVersion)
	return nil
}
