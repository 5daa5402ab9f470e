{{- if eq (include "store" .) "cluster" }}
# A request for a config holds a seat in the host while the server needs a second one for the record.
# In one priority level, enough such requests would wait for each other.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata:
  name: dc-apiserver
  labels:
    {{- include "labels" . | nindent 4 }}
spec:
  type: Limited
  limited:
    nominalConcurrencyShares: 30
    lendablePercent: 50
    limitResponse:
      type: Queue
      queuing: {queues: 64, handSize: 6, queueLengthLimit: 50}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: dc-apiserver
  labels:
    {{- include "labels" . | nindent 4 }}
spec:
  priorityLevelConfiguration: {name: dc-apiserver}
  matchingPrecedence: 1000
  distinguisherMethod: {type: ByNamespace}
  rules:
    - subjects:
        - kind: ServiceAccount
          serviceAccount: {name: dc-apiserver, namespace: {{ .Release.Namespace }}}
      resourceRules:
        - {apiGroups: [storage.dc-apiserver.io], resources: [records], verbs: ["*"], namespaces: ["*"], clusterScope: true}
        - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get], clusterScope: true}
        - {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create], clusterScope: true}
        - {apiGroups: [""], resources: [podtemplates], verbs: [create], namespaces: [{{ .Release.Namespace | quote }}]}
{{- end }}
