{{- if eq (include "store" .) "cluster" }}
# These guard the cluster store against mistakes, those of administrators included. Their parameter is the APIService,
# so they stop applying once it is deleted. Otherwise nobody could delete a record, or its namespace, after an uninstall.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: dc-apiserver-records
  labels:
    {{- include "labels" . | nindent 4 }}
spec:
  failurePolicy: Ignore
  paramKind: {apiVersion: apiregistration.k8s.io/v1, kind: APIService}
  matchConstraints:
    resourceRules:
      - apiGroups: [storage.dc-apiserver.io]
        apiVersions: ["*"]
        resources: [records]
        operations: [CREATE, UPDATE, DELETE]
  validations:
    # Others may delete two kinds of record, which would otherwise block a namespace's deletion: "progress", which an earlier
    # install may have left, and those of image streams, Templates and Routes, which the server does not delete while they are not served.
    - expression: >-
        request.userInfo.username == "system:serviceaccount:{{ .Release.Namespace }}:dc-apiserver" ||
        request.operation == "DELETE" && (oldObject.metadata.name == "progress" ||
        !oldObject.metadata.name.startsWith("deploymentconfigs.") && has(namespaceObject.metadata.deletionTimestamp))
      message: only dc-apiserver writes its records; change or delete the object itself instead
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: dc-apiserver-definition
  labels:
    {{- include "labels" . | nindent 4 }}
spec:
  failurePolicy: Ignore
  paramKind: {apiVersion: apiregistration.k8s.io/v1, kind: APIService}
  matchConstraints:
    resourceRules:
      - apiGroups: [apiextensions.k8s.io]
        apiVersions: ["*"]
        resources: [customresourcedefinitions]
        operations: [DELETE]
  validations:
    # A request to delete a whole collection has no name.
    - expression: oldObject.metadata.name != "records.storage.dc-apiserver.io"
      message: this definition holds every DeploymentConfig; uninstall dc-apiserver before you delete it
      reason: Forbidden
{{- range list "records" "definition" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: dc-apiserver-{{ . }}
  labels:
    {{- include "labels" $ | nindent 4 }}
spec:
  policyName: dc-apiserver-{{ . }}
  paramRef: {name: v1.apps.openshift.io, parameterNotFoundAction: Allow}
  validationActions: [Deny]
{{- end }}
{{- end }}
