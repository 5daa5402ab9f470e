# Rendered from artifacts/chart by hack/update-manifest.sh. Do not edit.
apiVersion: v1
kind: Namespace
metadata:
  name: dc-system
---
# Source: dc-apiserver/templates/rbac-server.yaml
# What the server itself may do. docs/security.md gives the reason for each rule.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: dc-apiserver
  namespace: dc-system
  labels:
    app.kubernetes.io/name: dc-apiserver
    app.kubernetes.io/version: "v0.1.0"
---
# Source: dc-apiserver/templates/volume.yaml
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: dc-apiserver
  namespace: dc-system
  labels:
    app.kubernetes.io/name: dc-apiserver
    app.kubernetes.io/version: "v0.1.0"
  annotations:
    # The configs are on it.
    helm.sh/resource-policy: keep
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 10Gi
---
# Source: dc-apiserver/templates/rbac-server.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: dc-apiserver
  labels:
    app.kubernetes.io/name: dc-apiserver
    app.kubernetes.io/version: "v0.1.0"
rules:
  - apiGroups: [""]
    resources: [replicationcontrollers]
    verbs: [get, list, watch, create, update, delete]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  - apiGroups: [""]
    resources: [events]
    verbs: [list, watch, create, patch]
  - apiGroups: [""]
    resources: [replicationcontrollers/finalizers]
    verbs: [update]
  - apiGroups: [apps.openshift.io]
    resources: [deploymentconfigs/finalizers]
    verbs: [update]
  - apiGroups: [""]
    resources: [secrets, configmaps]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [serviceaccounts]
    verbs: [get, list, watch, create]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [rolebindings]
    verbs: [create]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [rolebindings]
    resourceNames: [dc-apiserver-deployer]
    verbs: [get]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    resourceNames: [dc-apiserver-deployer]
    verbs: [bind]
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    resourceNames: [v1.apps.openshift.io]
    verbs: [get, patch]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [resourcequotas]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [resourcequotas/status]
    verbs: [update]
  - apiGroups: [admissionregistration.k8s.io]
    resources:
      - mutatingwebhookconfigurations
      - validatingwebhookconfigurations
      - mutatingadmissionpolicies
      - mutatingadmissionpolicybindings
      - validatingadmissionpolicies
      - validatingadmissionpolicybindings
    verbs: [list, watch]
  - apiGroups: [flowcontrol.apiserver.k8s.io]
    resources: [flowschemas, prioritylevelconfigurations]
    verbs: [list, watch]
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
---
# Source: dc-apiserver/templates/rbac-users.yaml
# These join the cluster's own roles. Whoever may edit or administer may also view.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: dc-apiserver-view
  labels:
    app.kubernetes.io/name: dc-apiserver
    app.kubernetes.io/version: "v0.1.0"
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [apps.openshift.io]
    resources: [deploymentconfigs]
    verbs: [get, list, watch]
  - apiGroups: [apps.openshift.io]
    resources: [deploymentconfigs/status, deploymentconfigs/scale, deploymentconfigs/log]
    verbs: [get]
---
# Source: dc-apiserver/templates/rbac-users.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: dc-apiserver-edit
  labels:
    app.kubernetes.io/name: dc-apiserver
    app.kubernetes.io/version: "v0.1.0"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
  - apiGroups: [apps.openshift.io]
    resources: [deploymentconfigs]
    verbs: [create, update, patch, delete, deletecollection]
  - apiGroups: [apps.openshift.io]
    resources: [deploymentconfigs/scale]
    verbs: [update, patch]
  - apiGroups: [apps.openshift.io]
    resources: [deploymentconfigs/instantiate, deploymentconfigs/rollback, deploymentconfigs/cancel, deploymentconfigs/retry]
    verbs: [create]
---
# Source: dc-apiserver/templates/rbac-users.yaml
# The server binds this to the service account "deployer", in the namespaces that need a deployer pod.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: dc-apiserver-deployer
  labels:
    app.kubernetes.io/name: dc-apiserver
    app.kubernetes.io/version: "v0.1.0"
rules:
  - apiGroups: [apps.openshift.io]
    resources: [deploymentconfigs]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [replicationcontrollers]
    verbs: [get, list, watch, update]
  - apiGroups: [""]
    resources: [replicationcontrollers/scale]
    verbs: [get, update, patch]
  - apiGroups: [""]
    resources: [replicationcontrollers/finalizers]
    verbs: [update]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  - apiGroups: [""]
    resources: [events]
    verbs: [list, watch, create, patch]
---
# Source: dc-apiserver/templates/rbac-server.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: dc-apiserver
  labels:
    app.kubernetes.io/name: dc-apiserver
    app.kubernetes.io/version: "v0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: dc-apiserver}
subjects:
  - kind: ServiceAccount
    name: dc-apiserver
    namespace: dc-system
---
# Source: dc-apiserver/templates/rbac-server.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: dc-apiserver
  namespace: dc-system
  labels:
    app.kubernetes.io/name: dc-apiserver
    app.kubernetes.io/version: "v0.1.0"
rules:
  - apiGroups: [""]
    resources: [secrets, podtemplates]
    verbs: [create]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [dc-apiserver-certificates]
    verbs: [get, update]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [dc-apiserver]
    verbs: [get, update]
---
# Source: dc-apiserver/templates/rbac-server.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: dc-apiserver
  namespace: dc-system
  labels:
    app.kubernetes.io/name: dc-apiserver
    app.kubernetes.io/version: "v0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: dc-apiserver}
subjects:
  - kind: ServiceAccount
    name: dc-apiserver
    namespace: dc-system
---
# Source: dc-apiserver/templates/rbac-server.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: dc-apiserver-authentication-reader
  namespace: kube-system
  labels:
    app.kubernetes.io/name: dc-apiserver
    app.kubernetes.io/version: "v0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: extension-apiserver-authentication-reader}
subjects:
  - kind: ServiceAccount
    name: dc-apiserver
    namespace: dc-system
---
# Source: dc-apiserver/templates/service.yaml
apiVersion: v1
kind: Service
metadata:
  name: dc-apiserver
  namespace: dc-system
  labels:
    app.kubernetes.io/name: dc-apiserver
    app.kubernetes.io/version: "v0.1.0"
spec:
  selector:
    app.kubernetes.io/name: dc-apiserver
  ports:
    - name: https
      port: 443
      targetPort: https
---
# Source: dc-apiserver/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: dc-apiserver
  namespace: dc-system
  labels:
    app.kubernetes.io/name: dc-apiserver
    app.kubernetes.io/version: "v0.1.0"
spec:
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app.kubernetes.io/name: dc-apiserver
  template:
    metadata:
      labels:
        app.kubernetes.io/name: dc-apiserver
        app.kubernetes.io/version: "v0.1.0"
    spec:
      serviceAccountName: dc-apiserver
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: apiserver
          image: "dc-apiserver:v0.1.0"
          imagePullPolicy: IfNotPresent
          args:
            - --namespace=dc-system
            - --secure-port=10250
            - --logging-format=text
            - --default-executor=controller
            - "--deployer-image=dc-apiserver:v0.1.0"
            - --deployer-pull-policy=IfNotPresent
            - --image-poll-interval=60s
          env:
            # Near the limit, Go collects garbage sooner instead of letting the heap double.
            - name: GOMEMLIMIT
              valueFrom:
                resourceFieldRef: {resource: limits.memory, divisor: "1"}
          ports:
            - name: https
              containerPort: 10250
          startupProbe:
            httpGet: {scheme: HTTPS, port: https, path: /livez}
            periodSeconds: 1
            failureThreshold: 600
          readinessProbe:
            httpGet: {scheme: HTTPS, port: https, path: /readyz}
            periodSeconds: 2
            timeoutSeconds: 5
          livenessProbe:
            # A restart does not mend an etcd elsewhere.
            httpGet: {scheme: HTTPS, port: https, path: "/livez"}
            timeoutSeconds: 10
            failureThreshold: 6
          resources:
            limits:
              memory: 1Gi
            requests:
              cpu: 100m
              memory: 300Mi
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: data, mountPath: /var/lib/dc-apiserver}
      volumes:
        - {name: tmp, emptyDir: {}}
        - {name: data, persistentVolumeClaim: {claimName: dc-apiserver}}
---
# Source: dc-apiserver/templates/apiservice.yaml
# The server sets caBundle. It is left out here, so that an upgrade leaves it as it is.
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: v1.apps.openshift.io
  labels:
    app.kubernetes.io/name: dc-apiserver
    app.kubernetes.io/version: "v0.1.0"
spec:
  group: apps.openshift.io
  version: v1
  groupPriorityMinimum: 9900
  versionPriority: 15
  service:
    name: dc-apiserver
    namespace: dc-system
    port: 443
