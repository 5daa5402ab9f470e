apiVersion: v2
name: dc-apiserver
description: DeploymentConfigs (apps.openshift.io/v1) for any Kubernetes cluster
type: application
version: 0.3.0
appVersion: v0.3.0
kubeVersion: ">=1.30.0-0"
