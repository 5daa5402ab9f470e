{{- /* The optional groups. docs/security.md gives the reason for each of the server's rules. */}}
{{- range $name, $served := dict "image" (.Values.apis).imageStreams "template" (.Values.apis).templates }}
{{- if $served }}
{{- $images := eq $name "image" }}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: v1.{{ $name }}.openshift.io
  labels:
    {{- include "labels" $ | nindent 4 }}
spec:
  group: {{ $name }}.openshift.io
  version: v1
  groupPriorityMinimum: 9900
  versionPriority: 15
  service:
    name: dc-apiserver
    namespace: {{ $.Release.Namespace }}
    port: 443
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: dc-apiserver-{{ $name }}
  labels:
    {{- include "labels" $ | nindent 4 }}
rules:
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    resourceNames: [v1.{{ $name }}.openshift.io]
    verbs: [get, patch, delete]
  {{- if $images }}
  - apiGroups: [apps]
    resources: [deployments, statefulsets, daemonsets]
    verbs: [get, list, watch, patch]
  - apiGroups: [batch]
    resources: [cronjobs]
    verbs: [get, list, watch, patch]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: dc-apiserver-{{ $name }}
  labels:
    {{- include "labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: dc-apiserver-{{ $name }}}
subjects:
  - {kind: ServiceAccount, name: dc-apiserver, namespace: {{ $.Release.Namespace }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: dc-apiserver-{{ $name }}-view
  labels:
    {{- include "labels" $ | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [{{ $name }}.openshift.io]
    {{- if $images }}
    resources: [imagestreams, imagestreams/status, imagestreams/layers, imagestreamtags, imagestreamimages]
    {{- else }}
    resources: [templates]
    {{- end }}
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: dc-apiserver-{{ $name }}-edit
  labels:
    {{- include "labels" $ | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
  - apiGroups: [{{ $name }}.openshift.io]
    resources: {{ ternary "[imagestreams, imagestreamtags]" "[templates]" $images }}
    verbs: [create, update, patch, delete, deletecollection]
  - apiGroups: [{{ $name }}.openshift.io]
    resources: [{{ ternary "imagestreamimports" "processedtemplates" $images }}]
    verbs: [create]
{{- if $images }}
---
# OpenShift's pipelines bind a role of this name, to let another namespace's workloads follow a stream.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: system:image-puller
  labels:
    {{- include "labels" $ | nindent 4 }}
rules:
  - apiGroups: [image.openshift.io]
    resources: [imagestreams/layers]
    verbs: [get]
{{- end }}
{{- end }}
{{- end }}
