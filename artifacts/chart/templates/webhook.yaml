# Keeps a Service or route steered when a tool applies it again. It sees no other objects. The server sets caBundle.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: dc-apiserver
  labels:
    {{- include "labels" . | nindent 4 }}
webhooks:
  - name: traffic.dc-apiserver.io
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 2
    clientConfig:
      service:
        name: dc-apiserver
        namespace: {{ .Release.Namespace }}
        path: /keep-steering
        port: 443
    objectSelector:
      matchExpressions:
        - {key: dc-apiserver.io/traffic, operator: Exists}
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [services]
        operations: [UPDATE]
      - apiGroups: [gateway.networking.k8s.io]
        apiVersions: [v1]
        resources: [httproutes, grpcroutes]
        operations: [UPDATE]
