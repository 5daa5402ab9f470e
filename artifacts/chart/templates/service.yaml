apiVersion: v1
kind: Service
metadata:
  name: dc-apiserver
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "labels" . | nindent 4 }}
spec:
  selector:
    {{- include "selector" . | nindent 4 }}
  ports:
    - name: https
      port: 443
      targetPort: https
