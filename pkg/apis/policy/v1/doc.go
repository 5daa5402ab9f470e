// +k8s:deepcopy-gen=package
// +groupName=dc-apiserver.io
// +groupGoName=Policy

// Package v1 is dc-apiserver.io/v1, which has the custom resource ReleasePolicy.
package v1
