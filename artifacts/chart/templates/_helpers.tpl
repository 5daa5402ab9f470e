{{/* A cluster has one server for the API group, so names are fixed and do not follow the release's. */}}

{{- define "selector" -}}
app.kubernetes.io/name: dc-apiserver
{{- end }}

{{- define "labels" -}}
{{ include "selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}

{{- define "image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{- define "subjects" -}}
subjects:
  - kind: ServiceAccount
    name: dc-apiserver
    namespace: {{ .Release.Namespace }}
{{- end }}

{{/* cluster, embedded or etcd. After `helm upgrade --reuse-values` from 0.1.0, storage.type is absent. */}}
{{- define "store" -}}
{{ if .Values.etcd.servers }}etcd{{ else }}{{ .Values.storage.type | default "cluster" }}{{ end }}
{{- end }}

{{/* Two replicas on the nodes' own network would need two nodes. */}}
{{- define "replicas" -}}
{{- if not (kindIs "invalid" .Values.replicas) }}{{ int .Values.replicas }}
{{- else if and (eq (include "store" .) "cluster") (not .Values.hostNetwork) }}2
{{- else }}1
{{- end }}
{{- end }}

{{/* The Secrets to mount, by the name of their folder. */}}
{{- define "secrets" -}}
{{- range $name, $secret := dict "etcd" .Values.etcd.tlsSecret "tls" .Values.tls.secret "registry-ca" .Values.registries.caSecret "registry-config" .Values.registries.credentialsSecret "prometheus" (.Values.prometheus).secret "notifications-ca" (.Values.notifications).caSecret }}
{{- with $secret }}
{{ $name }}: {{ quote . }}
{{- end }}
{{- end }}
{{- end }}

{{/* The optional groups that are turned on, as a YAML map from the group's first word to the server's flag. */}}
{{- define "apis" -}}
{{- $apis := .Values.apis | default dict }}
{{- range $group, $value := dict "image" "imageStreams" "template" "templates" "route" "routes" "project" "projects" }}
{{- if or $apis.all (get $apis $value) }}
{{ $group }}: --serve-{{ kebabcase $value }}
{{- end }}
{{- end }}
{{- end }}
