// +k8s:openapi-gen=true
// +k8s:openapi-model-package=com.github.openshift.api.apps.v1
// +k8s:deepcopy-gen=package
// +k8s:protobuf-gen=package
// +k8s:conversion-gen=github.com/dc-apiserver/dc-apiserver/pkg/apis/apps
// +k8s:defaulter-gen=TypeMeta
// +groupName=apps.openshift.io

// Package v1 is apps.openshift.io/v1 as it travels on the wire.
package v1
