# Each rollout after the first waits at one new pod, and again at half, until someone resumes it.
apiVersion: apps.openshift.io/v1
kind: DeploymentConfig
metadata:
  name: shop
  annotations:
    dc-apiserver.io/pause-at: "1,50%"
spec:
  replicas: 6
  template:
    metadata:
      labels:
        app: shop
    spec:
      containers:
        - name: shop
          image: nginx:1.27
