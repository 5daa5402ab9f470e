# Four pods, replaced one at a time. A rollout that makes no progress for 15 seconds fails, and the
# last good revision comes back. Real applications want a longer timeout; the default is 600.
apiVersion: apps.openshift.io/v1
kind: DeploymentConfig
metadata:
  name: web
spec:
  replicas: 4
  strategy:
    type: Rolling
    rollingParams:
      maxSurge: 1
      maxUnavailable: 1
      timeoutSeconds: 15
  template:
    metadata:
      labels:
        app: web
    spec:
      containers:
        - name: web
          image: nginx:1.27
          ports:
            - containerPort: 80
          readinessProbe:
            httpGet: {path: /, port: 80}
            periodSeconds: 2
