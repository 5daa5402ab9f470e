{{- /* The optional groups. docs/security.md gives the reason for each of the server's rules. */}}
{{- range $name, $_ := include "apis" . | fromYaml }}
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
  {{- if eq $name "image" }}
  - apiGroups: [apps]
    resources: [deployments, statefulsets, daemonsets]
    verbs: [get, list, watch, patch]
  - apiGroups: [batch]
    resources: [cronjobs]
    verbs: [get, list, watch, patch]
  {{- else if eq $name "route" }}
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [routes.route.openshift.io]
    verbs: [get]
  - apiGroups: [route.openshift.io]
    resources: [routes]
    verbs: [list]
  - apiGroups: [networking.k8s.io]
    resources: [ingresses]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [gateway.networking.k8s.io]
    resources: [httproutes, tlsroutes, backendtlspolicies]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [gateway.networking.k8s.io]
    resources: [gateways, gatewayclasses]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [secrets, configmaps]
    verbs: [update]
  {{- else if eq $name "project" }}
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [create, update, delete]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    resourceNames: [admin]
    verbs: [bind]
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
{{- with get (dict
  "image" (dict "view" "imagestreams, imagestreams/status, imagestreams/layers, imagestreamtags, imagestreamimages" "edit" "imagestreams, imagestreamtags" "create" "imagestreamimports")
  "template" (dict "view" "templates" "edit" "templates" "create" "processedtemplates")
  "route" (dict "view" "routes, routes/status" "edit" "routes" "create" "routes/custom-host")
) $name }}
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
    resources: [{{ .view }}]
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
    resources: [{{ .edit }}]
    verbs: [create, update, patch, delete, deletecollection]
  - apiGroups: [{{ $name }}.openshift.io]
    resources: [{{ .create }}]
    verbs: [create]
{{- end }}
{{- if eq $name "image" }}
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
{{- else if eq $name "project" }}
---
# This only lets requests through to the server, which then checks the caller's rights on each namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: dc-apiserver-project-user
  labels:
    {{- include "labels" $ | nindent 4 }}
rules:
  - apiGroups: [project.openshift.io]
    resources: [projects]
    verbs: [get, list, watch, create, update, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: dc-apiserver-project-user
  labels:
    {{- include "labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: dc-apiserver-project-user}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}
---
# The admin of a namespace may delete its project, and change its display name and description.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: dc-apiserver-project-admin
  labels:
    {{- include "labels" $ | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
  - apiGroups: [project.openshift.io]
    resources: [projects/admin]
    verbs: [update, delete]
---
# Bind this to those who may run oc new-project. The chart binds it to nobody.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: self-provisioner
  labels:
    {{- include "labels" $ | nindent 4 }}
rules:
  - apiGroups: [project.openshift.io]
    resources: [projectrequests]
    verbs: [list, create]
{{- end }}
{{- end }}
