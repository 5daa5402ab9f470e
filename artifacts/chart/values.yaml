image:
  repository: dc-apiserver
  # Empty means the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# Unset means 2 on the cluster store without hostNetwork, and otherwise 1. The embedded etcd allows no more than 1.
replicas: null

storage:
  # cluster keeps the configs in the cluster itself, and embedded in an etcd on a volume.
  type: cluster
  # The volume of the embedded etcd.
  size: 10Gi
  # Empty means the cluster's default class.
  className: ""

# An etcd of your own. It wins over storage.type.
etcd:
  servers: []
  # A Secret with ca.crt, tls.crt and tls.key.
  tlsSecret: ""

tls:
  # A Secret with ca.crt, tls.crt and tls.key for dc-apiserver.NAMESPACE.svc. Empty means that the server makes its own.
  secret: ""

# Who carries out rollouts unless a config says: controller or pod.
defaultExecutor: controller

deployer:
  # Empty means the server's image.
  image: ""
  pullPolicy: IfNotPresent
  # A Secret that every namespace with deployer pods has.
  pullSecret: ""
  env: {}

# For image triggers and tagImages hooks.
registries:
  # The image stream NAME of namespace NS is the repository DEFAULT/NS/NAME, unless the namespace names another place.
  default: ""
  pollInterval: 60s
  # Empty allows every registry that is not at a loopback or link-local address.
  allowed: []
  # A Secret with ca.crt.
  caSecret: ""
  # A Secret of type kubernetes.io/dockerconfigjson, tried after a config's own pull secrets.
  credentialsSecret: ""
  # It gives all namespaces digests. These, or "*", may also read images' configuration and repositories' tags with it.
  credentialsNamespaces: []

# More of OpenShift's APIs. They are off, because some tools take any of these groups as proof of OpenShift.
apis:
  # Turns on every group below.
  all: false
  # image.openshift.io: oc tag, oc import-image, oc new-app, and image triggers on built-in workloads.
  imageStreams: false
  # template.openshift.io: oc process, and stored Templates.
  templates: false
  # route.openshift.io: oc expose, oc get route and oc set route-backends.
  routes: false
  # project.openshift.io: oc new-project, oc projects and oc delete project.
  projects: false

# What Routes become. While apis.routes is off, oc process converts Routes with these.
routes:
  # A Route without a host gets NAME-NAMESPACE.DOMAIN. Without a domain, it is not served.
  domain: ""
  # NAMESPACE/NAME of a Gateway. Empty means that Routes become Ingresses.
  gateway: ""
  # Empty means the cluster's default class.
  ingressClass: ""

# For the checks of release plans.
prometheus:
  # It serves the namespaces that name no other in their annotation dc-apiserver.io/prometheus.
  url: ""
  # A Secret with any of token, ca.crt and http.yaml, which can set headers, basic authentication and a client certificate. Credentials go only to url.
  secret: ""
  # The label that has a series' namespace. Each query is confined to its config's namespace by it.
  namespaceLabel: namespace

notifications:
  # The hosts that a team's Secret may name, as HOST, HOST:PORT, *.DOMAIN or *. A ReleasePolicy may name any.
  allowed: [hooks.slack.com, "*.api.powerplatform.com", "*.logic.azure.com", "*.webhook.office.com"]
  # A Secret with ca.crt.
  caSecret: ""

# The kubelet has 10250 on the node, so hostNetwork needs another port.
port: 10250
hostNetwork: false

# Set it to false where the cluster forbids a RoleBinding in kube-system. The server's ClusterRole then does its job.
kubeSystemRoleBinding: true

# The request suits 500 configs, and the limit 10,000 with three revisions each.
resources:
  requests:
    cpu: 100m
    memory: 300Mi
  limits:
    memory: 1Gi

priorityClassName: ""
nodeSelector: {}
tolerations: []
podAnnotations: {}

serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}

# text or json.
logFormat: text
extraArgs: []
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
