# What every release must do in the namespaces with the label env=prod. docs/policies.md explains it.
apiVersion: dc-apiserver.io/v1
kind: ReleasePolicy
metadata:
  name: production
spec:
  namespaceSelector:
    matchLabels: {env: prod}
  steps:
    - {pods: 1, traffic: 5%, for: 10m}
    - {pods: 50%, traffic: 50%, for: 10m}
  checks:
    - name: errors
      compare: {bad: 'http_requests_total{code=~"5.."}', total: http_requests_total}
  approvals: 2
  freezes:
    - {from: "2027-12-20T00:00:00+01:00", until: "2028-01-03T00:00:00+01:00", reason: year end}
    - {schedule: "0 16 * * FRI", duration: 64h, timeZone: Europe/Berlin, reason: weekend}
