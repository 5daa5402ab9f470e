apiVersion: dc-apiserver.io/v1
kind: ReleasePolicy
metadata:
  name: production
spec:
  namespaceSelector: {}
  approvals: 2
  freezes:
    - {from: "2020-01-01T00:00:00Z", until: "2100-01-01T00:00:00Z", reason: year end}
