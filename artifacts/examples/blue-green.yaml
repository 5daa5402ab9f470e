# The new revision comes up beside the old one, and can be tried at the Service portal-N.
# `kubectl dc approve portal` switches all requests to it, and for ten minutes `kubectl dc cancel portal` switches them back.
apiVersion: v1
kind: Service
metadata:
  name: portal
spec:
  selector: {app: portal}
  ports: [{port: 80}]
---
apiVersion: apps.openshift.io/v1
kind: DeploymentConfig
metadata:
  name: portal
  annotations:
    dc-apiserver.io/release: |
      service: portal
      steps:
        - {pods: 100%, traffic: 0%, approve: true}
        - {traffic: 100%, for: 10m}
spec:
  replicas: 2
  template:
    metadata:
      labels:
        app: portal
    spec:
      containers:
        - name: portal
          image: nginx:1.27
          readinessProbe:
            httpGet: {path: /, port: 80}
          lifecycle:
            preStop:
              sleep: {seconds: 5}
