# A Template as older OpenShift projects have them. docs/migration.md takes it to a served request.
apiVersion: v1
kind: Template
metadata:
  name: shop
labels:
  template: shop
parameters:
  - name: NAME
    required: true
  - name: REPLICAS
    value: "2"
  - name: ADMIN_PASSWORD
    generate: expression
    from: "[a-zA-Z0-9]{16}"
objects:
  - apiVersion: v1
    kind: ImageStream
    metadata:
      name: ${NAME}
    spec:
      tags:
        - name: latest
          from: {kind: ImageStreamTag, name: "1.27"}
        - name: "1.27"
          from: {kind: DockerImage, name: "docker.io/nginxinc/nginx-unprivileged:1.27"}
  - apiVersion: v1
    kind: DeploymentConfig
    metadata:
      name: ${NAME}
    spec:
      replicas: ${{REPLICAS}}
      triggers:
        - type: ImageChange
          imageChangeParams:
            automatic: true
            containerNames: [web]
            from: {kind: ImageStreamTag, name: "${NAME}:latest"}
      template:
        metadata:
          labels:
            app: ${NAME}
        spec:
          containers:
            - name: web
              image: " "
              capabilities: {}
              envFrom:
                - secretRef:
                    name: ${NAME}
  - apiVersion: v1
    kind: Secret
    metadata:
      name: ${NAME}
    stringData:
      ADMIN_PASSWORD: ${ADMIN_PASSWORD}
  - apiVersion: v1
    kind: Service
    metadata:
      name: ${NAME}
    spec:
      selector:
        deploymentconfig: ${NAME}
      ports:
        - {name: http, port: 80, targetPort: 8080}
  - apiVersion: v1
    kind: Route
    metadata:
      name: ${NAME}
    spec:
      host: ${NAME}.example.com
      to: {kind: Service, name: "${NAME}"}
      port: {targetPort: 8080}
