{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: dc-apiserver
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "labels" . | nindent 4 }}
    {{- with .Values.serviceMonitor.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  selector:
    matchLabels:
      {{- include "selector" . | nindent 6 }}
  endpoints:
    - port: https
      scheme: https
      interval: {{ .Values.serviceMonitor.interval }}
      # The namespace in a rollout's metrics is the config's.
      honorLabels: true
      # Prometheus needs the right to get /metrics, as it does for the host's API server.
      bearerTokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token
      tlsConfig:
        serverName: dc-apiserver.{{ .Release.Namespace }}.svc
        ca:
          secret:
            name: {{ .Values.tls.secret | default "dc-apiserver-certificates" | quote }}
            key: ca.crt
{{- end }}
