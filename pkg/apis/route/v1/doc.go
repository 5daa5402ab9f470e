// +k8s:openapi-gen=true
// +k8s:openapi-model-package=com.github.openshift.api.route.v1
// +k8s:deepcopy-gen=package
// +k8s:protobuf-gen=package
// +groupName=route.openshift.io

// Package v1 is route.openshift.io/v1 as it travels on the wire.
package v1
