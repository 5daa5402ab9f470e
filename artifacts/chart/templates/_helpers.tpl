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

{{/* The Secrets to mount, by the name of their folder. */}}
{{- define "secrets" -}}
{{- range $name, $secret := dict "etcd" .Values.etcd.tlsSecret "tls" .Values.tls.secret "registry-ca" .Values.registries.caSecret "registry-config" .Values.registries.credentialsSecret }}
{{- with $secret }}
{{ $name }}: {{ quote . }}
{{- end }}
{{- end }}
{{- end }}
