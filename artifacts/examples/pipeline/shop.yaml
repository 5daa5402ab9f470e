# A Template as a pipeline applies it: an image stream, a config that follows it, a Service and a Route.
apiVersion: template.openshift.io/v1
kind: Template
metadata:
  name: shop
labels:
  app: shop
objects:
  - apiVersion: image.openshift.io/v1
    kind: ImageStream
    metadata: {name: shop}
  - apiVersion: v1
    kind: Service
    metadata: {name: shop}
    spec:
      selector: {app: shop}
      ports: [{name: http, port: 80, targetPort: 8080}]
  - apiVersion: route.openshift.io/v1
    kind: Route
    metadata: {name: shop}
    spec:
      to: {name: shop}
      port: {targetPort: http}
  - apiVersion: apps.openshift.io/v1
    kind: DeploymentConfig
    metadata: {name: shop}
    spec:
      replicas: 2
      triggers:
        - type: ConfigChange
        - type: ImageChange
          imageChangeParams:
            automatic: true
            containerNames: [shop]
            from: {kind: ImageStreamTag, name: "shop:latest"}
      template:
        metadata:
          labels: {app: shop}
        spec:
          containers:
            - name: shop
              image: " "
              readinessProbe:
                tcpSocket: {port: 8080}
                periodSeconds: 1
