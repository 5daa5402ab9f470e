apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: records.storage.dc-apiserver.io
  labels:
    app.kubernetes.io/managed-by: dc-apiserver
spec:
  group: storage.dc-apiserver.io
  scope: Namespaced
  names: {kind: Record, listKind: RecordList, plural: records, singular: record}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          description: One object that dc-apiserver serves. Only that server writes records.
          properties:
            data:
              type: string
              description: The encoded object, in base64.
            gzip:
              type: boolean
              description: Whether the encoded object is compressed.
