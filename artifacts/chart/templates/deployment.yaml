{{- $store := include "store" . }}
{{- $embedded := eq $store "embedded" }}
{{- $several := gt (int (include "replicas" .)) 1 }}
{{- if and $embedded $several }}
{{- fail "replicas above 1 need storage.type=cluster or etcd.servers: the embedded etcd belongs to one process, and two would each keep their own configs" }}
{{- end }}
{{- if and .Values.hostNetwork (eq (int .Values.port) 10250) }}
{{- fail "hostNetwork needs another port: the kubelet has 10250 on every node" }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: dc-apiserver
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "labels" . | nindent 4 }}
spec:
  replicas: {{ include "replicas" . }}
  strategy:
    {{- if $embedded }}
    type: Recreate
    {{- else }}
    type: RollingUpdate
    rollingUpdate:
      # Two servers on one node's network would ask for the same port.
      maxSurge: {{ ternary 0 1 .Values.hostNetwork }}
      maxUnavailable: {{ ternary 1 0 .Values.hostNetwork }}
    {{- end }}
  selector:
    matchLabels:
      {{- include "selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "labels" . | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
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
      {{- if .Values.hostNetwork }}
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      {{- end }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      {{- range $key, $value := dict "imagePullSecrets" .Values.image.pullSecrets "nodeSelector" .Values.nodeSelector "tolerations" .Values.tolerations }}
      {{- with $value }}
      {{ $key }}:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
      {{- if $several }}
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "selector" $ | nindent 14 }}
        {{- end }}
      {{- end }}
      containers:
        - name: apiserver
          image: {{ include "image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - --namespace={{ .Release.Namespace }}
            - --storage-type={{ .Values.storage.type | default "cluster" }}
            - --secure-port={{ .Values.port }}
            - --logging-format={{ .Values.logFormat }}
            - --default-executor={{ .Values.defaultExecutor }}
            - {{ printf "--deployer-image=%s" (.Values.deployer.image | default (include "image" .)) | quote }}
            - --deployer-pull-policy={{ .Values.deployer.pullPolicy }}
            {{- with .Values.deployer.pullSecret }}
            - {{ printf "--deployer-pull-secret=%s" . | quote }}
            {{- end }}
            {{- range $name, $value := .Values.deployer.env }}
            - {{ printf "--deployer-env=%s=%v" $name $value | replace "$" "$$" | quote }}
            {{- end }}
            - --image-poll-interval={{ .Values.registries.pollInterval }}
            {{- with .Values.registries.default }}
            - {{ printf "--image-registry=%s" . | quote }}
            {{- end }}
            {{- with .Values.registries.allowed }}
            - {{ printf "--allowed-registries=%s" (join "," .) | quote }}
            {{- end }}
            {{- if .Values.registries.caSecret }}
            - --registry-ca-file=/etc/dc-apiserver/registry-ca/ca.crt
            {{- end }}
            {{- if .Values.registries.credentialsSecret }}
            - --registry-config=/etc/dc-apiserver/registry-config/.dockerconfigjson
            {{- end }}
            {{- with .Values.registries.credentialsNamespaces }}
            - {{ printf "--registry-config-namespaces=%s" (join "," .) | quote }}
            {{- end }}
            {{- range include "apis" . | fromYaml }}
            - {{ . }}
            {{- end }}
            {{- range $flag, $value := dict "domain" (.Values.routes).domain "gateway" (.Values.routes).gateway "ingress-class" (.Values.routes).ingressClass }}
            {{- with $value }}
            - {{ printf "--route-%s=%s" $flag . | quote }}
            {{- end }}
            {{- end }}
            {{- if hasKey (.Values.notifications | default dict) "allowed" }}
            - {{ printf "--notifications-allowed=%s" (join "," .Values.notifications.allowed) | quote }}
            {{- end }}
            {{- if (.Values.notifications).caSecret }}
            - --notifications-ca-file=/etc/dc-apiserver/notifications-ca/ca.crt
            {{- end }}
            {{- with (.Values.prometheus).url }}
            - {{ printf "--prometheus-url=%s" . | quote }}
            {{- end }}
            {{- with (.Values.prometheus).namespaceLabel }}
            - {{ printf "--prometheus-namespace-label=%s" . | quote }}
            {{- end }}
            {{- if (.Values.prometheus).secret }}
            - --prometheus-token-file=/etc/dc-apiserver/prometheus/token
            - --prometheus-ca-file=/etc/dc-apiserver/prometheus/ca.crt
            - --prometheus-http-config-file=/etc/dc-apiserver/prometheus/http.yaml
            {{- end }}
            {{- with .Values.etcd.servers }}
            - {{ printf "--etcd-servers=%s" (join "," .) | quote }}
            {{- end }}
            {{- if not $embedded }}
            - --shutdown-delay-duration=10s
            # The host cannot retry a write that is in flight when an HTTP/2 connection closes. HTTP/1.1 closes between requests.
            - --disable-http2-serving
            {{- end }}
            {{- if .Values.etcd.tlsSecret }}
            - --etcd-cafile=/etc/dc-apiserver/etcd/ca.crt
            - --etcd-certfile=/etc/dc-apiserver/etcd/tls.crt
            - --etcd-keyfile=/etc/dc-apiserver/etcd/tls.key
            {{- end }}
            {{- if .Values.tls.secret }}
            - --ca-bundle-file=/etc/dc-apiserver/tls/ca.crt
            - --tls-cert-file=/etc/dc-apiserver/tls/tls.crt
            - --tls-private-key-file=/etc/dc-apiserver/tls/tls.key
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            # Near the limit, the server collects garbage sooner instead of letting the heap double.
            - name: CONTAINER_MEMORY_LIMIT
              valueFrom:
                resourceFieldRef: {resource: limits.memory, divisor: "1"}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - name: https
              containerPort: {{ .Values.port }}
          startupProbe:
            httpGet: {scheme: HTTPS, port: https, path: /livez}
            periodSeconds: 1
            failureThreshold: 600
          readinessProbe:
            httpGet: {scheme: HTTPS, port: https, path: /readyz}
            {{- if $several }}
            # A replica that hangs is out of the Service after 4 seconds at most.
            periodSeconds: 1
            timeoutSeconds: 3
            failureThreshold: 1
            {{- else }}
            # With no other replica to go to, a slow one is better than none.
            periodSeconds: 2
            timeoutSeconds: 5
            {{- end }}
          livenessProbe:
            # Restarting the server does not fix an outside etcd, so its check is excluded.
            httpGet: {scheme: HTTPS, port: https, path: {{ ternary "/livez?exclude=etcd" "/livez" (eq $store "etcd") | quote }}}
            timeoutSeconds: 10
            failureThreshold: 6
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: data, mountPath: /var/lib/dc-apiserver}
            {{- range $name, $secret := include "secrets" . | fromYaml }}
            - {name: {{ $name }}, mountPath: /etc/dc-apiserver/{{ $name }}, readOnly: true}
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - {name: tmp, emptyDir: {}}
        {{- if $embedded }}
        - {name: data, persistentVolumeClaim: {claimName: dc-apiserver}}
        {{- else }}
        # This only holds the path of the server's socket, for the snapshot commands.
        - {name: data, emptyDir: {}}
        {{- end }}
        {{- range $name, $secret := include "secrets" . | fromYaml }}
        - {name: {{ $name }}, secret: {secretName: {{ quote $secret }}}}
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
