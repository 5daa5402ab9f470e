# The server sets caBundle. It is left out here, so that an upgrade leaves it as it is.
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: v1.apps.openshift.io
  labels:
    {{- include "labels" . | nindent 4 }}
spec:
  group: apps.openshift.io
  version: v1
  groupPriorityMinimum: 9900
  versionPriority: 15
  service:
    name: dc-apiserver
    namespace: {{ .Release.Namespace }}
    port: 443
