// +k8s:openapi-gen=true
// +k8s:openapi-model-package=com.github.openshift.api.project.v1
// +k8s:deepcopy-gen=package
// +k8s:protobuf-gen=package
// +groupName=project.openshift.io

// Package v1 is project.openshift.io/v1 as it travels on the wire.
package v1
