# The old pods stop, the mid hook runs in the new image, and only if it succeeds do new pods start.
apiVersion: apps.openshift.io/v1
kind: DeploymentConfig
metadata:
  name: orders
spec:
  replicas: 2
  strategy:
    type: Recreate
    recreateParams:
      mid:
        failurePolicy: Abort
        execNewPod:
          containerName: orders
          command: [sh, -c, 'echo "migrating the schema for $OPENSHIFT_DEPLOYMENT_NAME"']
  template:
    metadata:
      labels:
        app: orders
    spec:
      containers:
        - name: orders
          image: nginx:1.27
