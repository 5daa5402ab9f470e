# These join the cluster's own roles. Whoever may edit or administer may also view.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: dc-apiserver-view
  labels:
    {{- include "labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [apps.openshift.io]
    resources: [deploymentconfigs]
    verbs: [get, list, watch]
  - apiGroups: [apps.openshift.io]
    resources: [deploymentconfigs/status, deploymentconfigs/scale, deploymentconfigs/log, deploymentconfigs/diff]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: dc-apiserver-edit
  labels:
    {{- include "labels" . | nindent 4 }}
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
# To approve is apart from edit, so that a change can need a second person. Bind this role to those who approve.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: dc-apiserver-approve
  labels:
    {{- include "labels" . | nindent 4 }}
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
# For emergencies. It joins no other role, not even admin.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: dc-apiserver-override
  labels:
    {{- include "labels" . | nindent 4 }}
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
# For pipelines. Unlike edit, it can neither create a pod nor change a revision, so it has no way past an approval.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: dc-apiserver-release
  labels:
    {{- include "labels" . | nindent 4 }}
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
# The server binds this to the service account "deployer", in the namespaces that need a deployer pod.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: dc-apiserver-deployer
  labels:
    {{- include "labels" . | nindent 4 }}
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
