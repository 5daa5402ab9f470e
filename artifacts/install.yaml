# Rendered from artifacts/chart by hack/update-manifest.sh. Do not edit.
# The APIService is first so that deleting this file removes it first: without its server, it blocks the deletion of namespaces.
---
# Source: dc-apiserver/templates/apiservice.yaml
# The server sets caBundle. It is left out here, so that an upgrade leaves it as it is.
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: v1.apps.openshift.io
  labels:
    app.kubernetes.io/name: dc-apiserver
    app.kubernetes.io/version: "v0.3.0"
spec:
  group: apps.openshift.io
  version: v1
  groupPriorityMinimum: 9900
  versionPriority: 15
  service:
    name: dc-apiserver
    namespace: dc-system
    port: 443
---
apiVersion: v1
kind: Namespace
metadata:
  name: dc-system
---
# Source: dc-apiserver/templates/disruption.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: dc-apiserver
  namespace: dc-system
  labels:
    app.kubernetes.io/name: dc-apiserver
    app.kubernetes.io/version: "v0.3.0"
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: dc-apiserver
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
    app.kubernetes.io/version: "v0.3.0"
---
# Source: dc-apiserver/templates/rbac-server.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: dc-apiserver
  labels:
    app.kubernetes.io/name: dc-apiserver
    app.kubernetes.io/version: "v0.3.0"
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
    resources: [deploymentconfigs, deploymentconfigs/finalizers]
    verbs: [update]
  - apiGroups: [""]
    resources: [secrets, configmaps]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [get]
  - apiGroups: [""]
    resources: [services]
    verbs: [get, list, watch, create, update, delete]
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list, watch]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [dc-apiserver]
    verbs: [get, patch]
  - apiGroups: [dc-apiserver.io]
    resources: [releasepolicies]
    verbs: [list, watch]
  - apiGroups: [dc-apiserver.io]
    resources: [releasepolicies/status]
    verbs: [update]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [releasepolicies.dc-apiserver.io]
    verbs: [create, patch]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list]
  - apiGroups: [gateway.networking.k8s.io]
    resources: [httproutes, grpcroutes]
    verbs: [get, list, watch, update]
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
# Source: dc-apiserver/templates/rbac-storage.yaml
# What the server may do for its store. docs/security.md gives the reason for each rule.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: dc-apiserver-storage
  labels:
    app.kubernetes.io/name: dc-apiserver
    app.kubernetes.io/version: "v0.3.0"
rules:
  - apiGroups: [storage.dc-apiserver.io]
    resources: [records]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [create]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [records.storage.dc-apiserver.io]
    verbs: [get, patch]
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    verbs: [list, watch]
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    resourceNames: [v1.apps.openshift.io]
    verbs: [delete]
---
# Source: dc-apiserver/templates/rbac-users.yaml
# These join the cluster's own roles. Whoever may edit or administer may also view.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: dc-apiserver-view
  labels:
    app.kubernetes.io/name: dc-apiserver
    app.kubernetes.io/version: "v0.3.0"
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [apps.openshift.io]
    resources: [deploymentconfigs]
    verbs: [get, list, watch]
  - apiGroups: [apps.openshift.io]
    resources: [deploymentconfigs/status, deploymentconfigs/scale, deploymentconfigs/log, deploymentconfigs/diff]
    verbs: [get]
---
# Source: dc-apiserver/templates/rbac-users.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: dc-apiserver-edit
  labels:
    app.kubernetes.io/name: dc-apiserver
    app.kubernetes.io/version: "v0.3.0"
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
    resources: [deploymentconfigs/instantiate, deploymentconfigs/rollback, deploymentconfigs/cancel, deploymentconfigs/retry, deploymentconfigs/queries, deploymentconfigs/notify]
    verbs: [create]
---
# Source: dc-apiserver/templates/rbac-users.yaml
# To approve is apart from edit, so that a change can need a second person. Bind this role to those who approve.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: dc-apiserver-approve
  labels:
    app.kubernetes.io/name: dc-apiserver
    app.kubernetes.io/version: "v0.3.0"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
  - apiGroups: [apps.openshift.io]
    resources: [deploymentconfigs]
    verbs: [get, list, watch]
  - apiGroups: [apps.openshift.io]
    resources: [deploymentconfigs/log, deploymentconfigs/diff]
    verbs: [get]
  - apiGroups: [apps.openshift.io]
    resources: [deploymentconfigs/approve, deploymentconfigs/reject]
    verbs: [create]
  - apiGroups: [""]
    resources: [replicationcontrollers, events]
    verbs: [get, list, watch]
---
# Source: dc-apiserver/templates/rbac-users.yaml
# For emergencies. It joins no other role, not even admin.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: dc-apiserver-override
  labels:
    app.kubernetes.io/name: dc-apiserver
    app.kubernetes.io/version: "v0.3.0"
rules:
  - apiGroups: [apps.openshift.io]
    resources: [deploymentconfigs]
    verbs: [get, list, watch]
  - apiGroups: [apps.openshift.io]
    resources: [deploymentconfigs/log, deploymentconfigs/diff]
    verbs: [get]
  - apiGroups: [apps.openshift.io]
    resources: [deploymentconfigs/override]
    verbs: [create]
  - apiGroups: [""]
    resources: [replicationcontrollers, events]
    verbs: [get, list, watch]
---
# Source: dc-apiserver/templates/rbac-users.yaml
# For pipelines. Unlike edit, it can neither create a pod nor change a revision, so it has no way past an approval.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: dc-apiserver-release
  labels:
    app.kubernetes.io/name: dc-apiserver
    app.kubernetes.io/version: "v0.3.0"
rules:
  - apiGroups: [apps.openshift.io]
    resources: [deploymentconfigs]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [apps.openshift.io]
    resources: [deploymentconfigs/status, deploymentconfigs/log]
    verbs: [get]
  - apiGroups: [apps.openshift.io]
    resources: [deploymentconfigs/scale]
    verbs: [get, update, patch]
  - apiGroups: [apps.openshift.io]
    resources: [deploymentconfigs/instantiate, deploymentconfigs/rollback, deploymentconfigs/cancel, deploymentconfigs/retry, deploymentconfigs/queries]
    verbs: [create]
  # kubectl dc status and describe read these.
  - apiGroups: [""]
    resources: [replicationcontrollers, events]
    verbs: [get, list, watch]
---
# Source: dc-apiserver/templates/rbac-users.yaml
# The server binds this to the service account "deployer", in the namespaces that need a deployer pod.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: dc-apiserver-deployer
  labels:
    app.kubernetes.io/name: dc-apiserver
    app.kubernetes.io/version: "v0.3.0"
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
    app.kubernetes.io/version: "v0.3.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: dc-apiserver}
subjects:
  - kind: ServiceAccount
    name: dc-apiserver
    namespace: dc-system
---
# Source: dc-apiserver/templates/rbac-storage.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: dc-apiserver-storage
  labels:
    app.kubernetes.io/name: dc-apiserver
    app.kubernetes.io/version: "v0.3.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: dc-apiserver-storage}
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
    app.kubernetes.io/version: "v0.3.0"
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
# Source: dc-apiserver/templates/rbac-storage.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: dc-apiserver-storage
  namespace: dc-system
  labels:
    app.kubernetes.io/name: dc-apiserver
    app.kubernetes.io/version: "v0.3.0"
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [dc-apiserver, dc-apiserver-storage]
    verbs: [get, list, watch, update]
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    resourceNames: [dc-apiserver]
    verbs: [get]
  - apiGroups: [apps]
    resources: [deployments]
    resourceNames: [dc-apiserver]
    verbs: [get]
  - apiGroups: [apps]
    resources: [replicasets]
    verbs: [list]
  - apiGroups: [apps]
    resources: [replicasets/scale]
    verbs: [patch]
---
# Source: dc-apiserver/templates/rbac-server.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: dc-apiserver
  namespace: dc-system
  labels:
    app.kubernetes.io/name: dc-apiserver
    app.kubernetes.io/version: "v0.3.0"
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
    app.kubernetes.io/version: "v0.3.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: extension-apiserver-authentication-reader}
subjects:
  - kind: ServiceAccount
    name: dc-apiserver
    namespace: dc-system
---
# Source: dc-apiserver/templates/rbac-storage.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: dc-apiserver-storage
  namespace: dc-system
  labels:
    app.kubernetes.io/name: dc-apiserver
    app.kubernetes.io/version: "v0.3.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: dc-apiserver-storage}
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
    app.kubernetes.io/version: "v0.3.0"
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
    app.kubernetes.io/version: "v0.3.0"
spec:
  replicas: 2
  strategy:
    type: RollingUpdate
    rollingUpdate:
      # Two servers on one node's network would ask for the same port.
      maxSurge: 1
      maxUnavailable: 0
  selector:
    matchLabels:
      app.kubernetes.io/name: dc-apiserver
  template:
    metadata:
      labels:
        app.kubernetes.io/name: dc-apiserver
        app.kubernetes.io/version: "v0.3.0"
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
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: dc-apiserver
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: dc-apiserver
      containers:
        - name: apiserver
          image: "dc-apiserver:v0.3.0"
          imagePullPolicy: IfNotPresent
          args:
            - --namespace=dc-system
            - --storage-type=cluster
            - --secure-port=10250
            - --logging-format=text
            - --default-executor=controller
            - "--deployer-image=dc-apiserver:v0.3.0"
            - --deployer-pull-policy=IfNotPresent
            - --image-poll-interval=60s
            - "--notifications-allowed=hooks.slack.com,*.api.powerplatform.com,*.logic.azure.com,*.webhook.office.com"
            - "--prometheus-namespace-label=namespace"
            - --shutdown-delay-duration=10s
            # The host cannot retry a write that is in flight when an HTTP/2 connection closes. HTTP/1.1 closes between requests.
            - --disable-http2-serving
          env:
            # Near the limit, the server collects garbage sooner instead of letting the heap double.
            - name: CONTAINER_MEMORY_LIMIT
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
            # A replica that hangs is out of the Service after 4 seconds at most.
            periodSeconds: 1
            timeoutSeconds: 3
            failureThreshold: 1
          livenessProbe:
            # Restarting the server does not fix an outside etcd, so its check is excluded.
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
        # This only holds the path of the server's socket, for the snapshot commands.
        - {name: data, emptyDir: {}}
---
# Source: dc-apiserver/templates/webhook.yaml
# Keeps a Service or route steered when a tool applies it again. It sees no other objects. The server sets caBundle.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: dc-apiserver
  labels:
    app.kubernetes.io/name: dc-apiserver
    app.kubernetes.io/version: "v0.3.0"
webhooks:
  - name: traffic.dc-apiserver.io
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 2
    clientConfig:
      service:
        name: dc-apiserver
        namespace: dc-system
        path: /keep-steering
        port: 443
    objectSelector:
      matchExpressions:
        - {key: dc-apiserver.io/traffic, operator: Exists}
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [services]
        operations: [UPDATE]
      - apiGroups: [gateway.networking.k8s.io]
        apiVersions: [v1]
        resources: [httproutes, grpcroutes]
        operations: [UPDATE]
---
# Source: dc-apiserver/templates/flowcontrol.yaml
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: dc-apiserver
  labels:
    app.kubernetes.io/name: dc-apiserver
    app.kubernetes.io/version: "v0.3.0"
spec:
  priorityLevelConfiguration: {name: dc-apiserver}
  matchingPrecedence: 1000
  distinguisherMethod: {type: ByNamespace}
  rules:
    - subjects:
        - kind: ServiceAccount
          serviceAccount: {name: dc-apiserver, namespace: dc-system}
      resourceRules:
        - {apiGroups: [storage.dc-apiserver.io], resources: [records], verbs: ["*"], namespaces: ["*"], clusterScope: true}
        - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get], clusterScope: true}
        - {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create], clusterScope: true}
        - {apiGroups: [""], resources: [podtemplates], verbs: [create], namespaces: ["dc-system"]}
---
# Source: dc-apiserver/templates/flowcontrol.yaml
# A request for a config holds a seat in the host while the server needs a second one for the record.
# In one priority level, enough such requests would wait for each other.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata:
  name: dc-apiserver
  labels:
    app.kubernetes.io/name: dc-apiserver
    app.kubernetes.io/version: "v0.3.0"
spec:
  type: Limited
  limited:
    nominalConcurrencyShares: 30
    lendablePercent: 50
    limitResponse:
      type: Queue
      queuing: {queues: 64, handSize: 6, queueLengthLimit: 50}
---
# Source: dc-apiserver/templates/policies.yaml
# These guard the cluster store against mistakes, those of administrators included. Their parameter is the APIService,
# so they stop applying once it is deleted. Otherwise nobody could delete a record, or its namespace, after an uninstall.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: dc-apiserver-records
  labels:
    app.kubernetes.io/name: dc-apiserver
    app.kubernetes.io/version: "v0.3.0"
spec:
  failurePolicy: Ignore
  paramKind: {apiVersion: apiregistration.k8s.io/v1, kind: APIService}
  matchConstraints:
    resourceRules:
      - apiGroups: [storage.dc-apiserver.io]
        apiVersions: ["*"]
        resources: [records]
        operations: [CREATE, UPDATE, DELETE]
  validations:
    # Others may delete two kinds of record, which would otherwise block a namespace's deletion: "progress", which an earlier
    # install may have left, and those of image streams, Templates and Routes, which the server does not delete while they are not served.
    - expression: >-
        request.userInfo.username == "system:serviceaccount:dc-system:dc-apiserver" ||
        request.operation == "DELETE" && (oldObject.metadata.name == "progress" ||
        !oldObject.metadata.name.startsWith("deploymentconfigs.") && has(namespaceObject.metadata.deletionTimestamp))
      message: only dc-apiserver writes its records; change or delete the object itself instead
      reason: Forbidden
---
# Source: dc-apiserver/templates/policies.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: dc-apiserver-definition
  labels:
    app.kubernetes.io/name: dc-apiserver
    app.kubernetes.io/version: "v0.3.0"
spec:
  failurePolicy: Ignore
  paramKind: {apiVersion: apiregistration.k8s.io/v1, kind: APIService}
  matchConstraints:
    resourceRules:
      - apiGroups: [apiextensions.k8s.io]
        apiVersions: ["*"]
        resources: [customresourcedefinitions]
        operations: [DELETE]
  validations:
    # A request to delete a whole collection has no name.
    - expression: oldObject.metadata.name != "records.storage.dc-apiserver.io"
      message: this definition holds every DeploymentConfig; uninstall dc-apiserver before you delete it
      reason: Forbidden
---
# Source: dc-apiserver/templates/policies.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: dc-apiserver-records
  labels:
    app.kubernetes.io/name: dc-apiserver
    app.kubernetes.io/version: "v0.3.0"
spec:
  policyName: dc-apiserver-records
  paramRef: {name: v1.apps.openshift.io, parameterNotFoundAction: Allow}
  validationActions: [Deny]
---
# Source: dc-apiserver/templates/policies.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: dc-apiserver-definition
  labels:
    app.kubernetes.io/name: dc-apiserver
    app.kubernetes.io/version: "v0.3.0"
spec:
  policyName: dc-apiserver-definition
  paramRef: {name: v1.apps.openshift.io, parameterNotFoundAction: Allow}
  validationActions: [Deny]
