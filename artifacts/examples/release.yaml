# A release that judges itself: one new pod has to pass a smoke test, and half of the pods wait for an approval.
# Each revision keeps the ConfigMaps that it was started with.
apiVersion: v1
kind: Service
metadata:
  name: store
spec:
  selector: {app: store}
  ports: [{port: 80}]
---
apiVersion: apps.openshift.io/v1
kind: DeploymentConfig
metadata:
  name: store
  annotations:
    dc-apiserver.io/snapshot: configmaps
    dc-apiserver.io/release: |
      service: store
      steps:
        - {pods: 1, for: 5s}
        - {pods: 50%, approve: true}
      checks:
        - name: smoke
          run: {command: [sh, -c, "curl -fsS http://$REVISION_HOST/"]}
spec:
  replicas: 4
  template:
    metadata:
      labels:
        app: store
    spec:
      containers:
        - name: store
          image: nginx:1.27
