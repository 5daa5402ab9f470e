// +k8s:deepcopy-gen=package
// +groupName=apps.openshift.io

// Package apps holds the server's internal form of the API. The fields are documented in v1.
package apps
