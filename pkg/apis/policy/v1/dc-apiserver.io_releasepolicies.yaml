---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: releasepolicies.dc-apiserver.io
spec:
  group: dc-apiserver.io
  names:
    kind: ReleasePolicy
    listKind: ReleasePolicyList
    plural: releasepolicies
    singular: releasepolicy
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .spec.approvals
      name: Approvals
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Frozen")].status
      name: Frozen
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1
    schema:
      openAPIV3Schema:
        description: ReleasePolicy is what a platform team requires of every rollout
          in the namespaces that it selects.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: spec is what the policy requires, and where.
            properties:
              allowOwnSteps:
                description: allowOwnSteps makes the steps a default, for the configs
                  that have none.
                type: boolean
              approvals:
                description: approvals is how many people must approve a rollout before
                  it starts. The authors of the change do not count.
                format: int32
                maximum: 5
                minimum: 0
                type: integer
              checks:
                description: checks are added to those of each config.
                items:
                  description: Check is one check, as in a release plan.
                  properties:
                    compare:
                      description: compare tests the new revision's share of bad requests
                        against the serving revision's.
                      properties:
                        bad:
                          description: bad selects the counters of the bad requests.
                          type: string
                        every:
                          description: every defaults to 3s.
                          maxLength: 32
                          pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                          type: string
                        good:
                          description: good selects the counters of the good requests.
                          type: string
                        ignoreBelow:
                          description: ignoreBelow is the percentage of bad requests
                            under which it never fails. The default is 0.1%.
                          pattern: ^[0-9]{1,2}(\.[0-9]+)?%$
                          type: string
                        minRequests:
                          description: minRequests is how many requests the new revision
                            needs in order to pass. The default is 100.
                          format: int32
                          minimum: 0
                          type: integer
                        podLabel:
                          description: podLabel is the label that has a pod's name.
                            The default is pod.
                          type: string
                        ratio:
                          description: ratio is how much worse the new revision may
                            be. The default is 1.5.
                          minimum: 1
                          type: number
                        total:
                          description: total selects the counters of all requests.
                          type: string
                      required:
                      - total
                      type: object
                      x-kubernetes-validations:
                      - message: give either bad or good
                        rule: has(self.bad) != has(self.good)
                    http:
                      description: http sends requests to the new pods.
                      properties:
                        contains:
                          description: contains is a text that the body must have.
                          type: string
                        every:
                          description: every defaults to 10s.
                          maxLength: 32
                          pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                          type: string
                        headers:
                          additionalProperties:
                            type: string
                          description: headers are sent with each request.
                          maxProperties: 20
                          type: object
                        path:
                          description: path defaults to /.
                          pattern: ^/
                          type: string
                        port:
                          anyOf:
                          - type: integer
                          - type: string
                          description: port is the number or the name of a container's
                            port.
                          x-kubernetes-int-or-string: true
                        scheme:
                          description: scheme defaults to http.
                          enum:
                          - http
                          - https
                          - HTTP
                          - HTTPS
                          type: string
                        status:
                          anyOf:
                          - type: integer
                          - type: string
                          description: status is the allowed status codes. The default
                            is 200-399.
                          x-kubernetes-int-or-string: true
                        timeout:
                          description: timeout defaults to 5s.
                          maxLength: 32
                          pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                          type: string
                        tolerate:
                          description: tolerate is how many measurements of one step
                            may fail.
                          format: int32
                          minimum: 0
                          type: integer
                      required:
                      - port
                      type: object
                    name:
                      description: name shows in the conditions and the log of each
                        rollout.
                      maxLength: 50
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    prometheus:
                      description: prometheus compares the values of a query with
                        bounds.
                      properties:
                        every:
                          description: every defaults to 30s.
                          maxLength: 32
                          pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                          type: string
                        max:
                          description: max is the highest value that passes.
                          type: number
                        min:
                          description: min is the lowest value that passes.
                          type: number
                        query:
                          description: query is PromQL, in which $REVISION, $PREVIOUS
                            and $NAMESPACE are filled in.
                          type: string
                        tolerate:
                          description: tolerate is how many measurements of one step
                            may fail.
                          format: int32
                          minimum: 0
                          type: integer
                      required:
                      - query
                      type: object
                      x-kubernetes-validations:
                      - message: give min, max or both
                        rule: has(self.min) || has(self.max)
                    run:
                      description: run runs a command in a pod.
                      properties:
                        command:
                          description: command defaults to the entrypoint of image.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        containerName:
                          description: containerName is the container of the template
                            that the pod is made from. The default is the first.
                          type: string
                        env:
                          description: env adds variables.
                          items:
                            description: EnvVar represents an environment variable
                              present in a Container.
                            properties:
                              name:
                                description: |-
                                  Name of the environment variable.
                                  May consist of any printable ASCII characters except '='.
                                type: string
                              value:
                                description: |-
                                  Variable references $(VAR_NAME) are expanded
                                  using the previously defined environment variables in the container and
                                  any service environment variables. If a variable cannot be resolved,
                                  the reference in the input string will be unchanged. Double $$ are reduced
                                  to a single $, which allows for escaping the $(VAR_NAME) syntax: i.e.
                                  "$$(VAR_NAME)" will produce the string literal "$(VAR_NAME)".
                                  Escaped references will never be expanded, regardless of whether the variable
                                  exists or not.
                                  Defaults to "".
                                type: string
                              valueFrom:
                                description: Source for the environment variable's
                                  value. Cannot be used if value is not empty.
                                properties:
                                  configMapKeyRef:
                                    description: Selects a key of a ConfigMap.
                                    properties:
                                      key:
                                        description: |-
                                          The key to select from the ConfigMap's Data field.
                                          Keys in the BinaryData field are not currently propagated to container env vars.
                                        type: string
                                      name:
                                        default: ""
                                        description: |-
                                          Name of the referent.
                                          This field is effectively required, but due to backwards compatibility is
                                          allowed to be empty. Instances of this type with an empty value here are
                                          almost certainly wrong.
                                          More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                        type: string
                                      optional:
                                        description: Specify whether the ConfigMap
                                          or its key must be defined
                                        type: boolean
                                    required:
                                    - key
                                    type: object
                                    x-kubernetes-map-type: atomic
                                  fieldRef:
                                    description: |-
                                      Selects a field of the pod: supports metadata.name, metadata.namespace, `metadata.labels['<KEY>']`, `metadata.annotations['<KEY>']`,
                                      spec.nodeName, spec.serviceAccountName, status.hostIP, status.podIP, status.podIPs.
                                    properties:
                                      apiVersion:
                                        description: Version of the schema the FieldPath
                                          is written in terms of, defaults to "v1".
                                        type: string
                                      fieldPath:
                                        description: Path of the field to select in
                                          the specified API version.
                                        type: string
                                    required:
                                    - fieldPath
                                    type: object
                                    x-kubernetes-map-type: atomic
                                  fileKeyRef:
                                    description: |-
                                      FileKeyRef selects a key of the env file.
                                      Requires the EnvFiles feature gate to be enabled.
                                    properties:
                                      key:
                                        description: |-
                                          The key within the env file. An invalid key will prevent the pod from starting.
                                          The keys defined within a source may consist of any printable ASCII characters except '='.
                                          During Alpha stage of the EnvFiles feature gate, the key size is limited to 128 characters.
                                        type: string
                                      optional:
                                        default: false
                                        description: |-
                                          Specify whether the file or its key must be defined. If the file or key
                                          does not exist, then the env var is not published.
                                          If optional is set to true and the specified key does not exist,
                                          the environment variable will not be set in the Pod's containers.

                                          If optional is set to false and the specified key does not exist,
                                          an error will be returned during Pod creation.
                                        type: boolean
                                      path:
                                        description: |-
                                          The path within the volume from which to select the file.
                                          Must be relative and may not contain the '..' path or start with '..'.
                                        type: string
                                      volumeName:
                                        description: The name of the volume mount
                                          containing the env file.
                                        type: string
                                    required:
                                    - key
                                    - path
                                    - volumeName
                                    type: object
                                    x-kubernetes-map-type: atomic
                                  resourceFieldRef:
                                    description: |-
                                      Selects a resource of the container: only resources limits and requests
                                      (limits.cpu, limits.memory, limits.ephemeral-storage, requests.cpu, requests.memory and requests.ephemeral-storage) are currently supported.
                                    properties:
                                      containerName:
                                        description: 'Container name: required for
                                          volumes, optional for env vars'
                                        type: string
                                      divisor:
                                        anyOf:
                                        - type: integer
                                        - type: string
                                        description: Specifies the output format of
                                          the exposed resources, defaults to "1"
                                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                        x-kubernetes-int-or-string: true
                                      resource:
                                        description: 'Required: resource to select'
                                        type: string
                                    required:
                                    - resource
                                    type: object
                                    x-kubernetes-map-type: atomic
                                  secretKeyRef:
                                    description: Selects a key of a secret in the
                                      pod's namespace
                                    properties:
                                      key:
                                        description: The key of the secret to select
                                          from.  Must be a valid secret key.
                                        type: string
                                      name:
                                        default: ""
                                        description: |-
                                          Name of the referent.
                                          This field is effectively required, but due to backwards compatibility is
                                          allowed to be empty. Instances of this type with an empty value here are
                                          almost certainly wrong.
                                          More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                        type: string
                                      optional:
                                        description: Specify whether the Secret or
                                          its key must be defined
                                        type: boolean
                                    required:
                                    - key
                                    type: object
                                    x-kubernetes-map-type: atomic
                                type: object
                            required:
                            - name
                            type: object
                          type: array
                          x-kubernetes-list-type: atomic
                        every:
                          description: every repeats the command this long after each
                            pass.
                          maxLength: 32
                          pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                          type: string
                        image:
                          description: image defaults to the application's.
                          type: string
                        volumes:
                          description: volumes names the volumes of the template that
                            the pod gets.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      type: object
                      x-kubernetes-validations:
                      - message: give image, command or both
                        rule: has(self.image) || has(self.command)
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: must have exactly one of run, http, prometheus and compare
                    rule: '[has(self.run), has(self.http), has(self.prometheus), has(self.compare)].exists_one(set,
                      set)'
                  - message: pods is the name of the built-in check
                    rule: self.name != 'pods'
                maxItems: 5
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              freezes:
                description: freezes are the times in which no rollout starts or goes
                  on to its next step.
                items:
                  description: Freeze is a time without releases. It has either from
                    and until, or schedule and duration.
                  properties:
                    duration:
                      description: duration is how long each lasts on the clock of
                        timeZone, so that it ends at the same hour when daylight saving
                        time changes.
                      maxLength: 32
                      pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                      type: string
                    from:
                      description: from is the start of a single freeze, such as 2027-12-20T00:00:00+01:00.
                      format: date-time
                      type: string
                    reason:
                      description: reason is shown on each rollout that waits.
                      maxLength: 200
                      type: string
                    schedule:
                      description: schedule gives the starts of a repeated freeze
                        in cron's five fields, such as "0 16 * * FRI".
                      maxLength: 100
                      minLength: 1
                      type: string
                    timeZone:
                      description: timeZone is that of the schedule, such as Europe/Berlin.
                        The default is UTC.
                      maxLength: 64
                      type: string
                    until:
                      description: until is its end.
                      format: date-time
                      type: string
                  type: object
                  x-kubernetes-validations:
                  - message: give either from and until, or schedule and duration
                    rule: has(self.from) == has(self.until) && has(self.schedule)
                      == has(self.duration) && has(self.from) != has(self.schedule)
                  - message: until must be after from
                    rule: '!has(self.from) || !has(self.until) || self.from < self.until'
                  - message: timeZone is for a schedule; write the offset in from
                      and until
                    rule: '!has(self.timeZone) || has(self.schedule)'
                maxItems: 50
                type: array
                x-kubernetes-list-type: atomic
              namespaceSelector:
                description: namespaceSelector selects namespaces by their labels.
                  An empty one selects all.
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: |-
                        A label selector requirement is a selector that contains values, a key, and an operator that
                        relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
                          type: string
                        operator:
                          description: |-
                            operator represents a key's relationship to a set of values.
                            Valid operators are In, NotIn, Exists and DoesNotExist.
                          type: string
                        values:
                          description: |-
                            values is an array of string values. If the operator is In or NotIn,
                            the values array must be non-empty. If the operator is Exists or DoesNotExist,
                            the values array must be empty. This array is replaced during a strategic
                            merge patch.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: |-
                      matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                      map is equivalent to an element of matchExpressions, whose key field is "key", the
                      operator is "In", and the values array contains only "value". The requirements are ANDed.
                    type: object
                type: object
                x-kubernetes-map-type: atomic
              notify:
                description: notify lists who hears of the rollouts. A receiver that
                  fails holds none of them.
                items:
                  description: Notification is one receiver of the events of rollouts.
                  properties:
                    events:
                      description: events replaces those of the Secret. The default
                        is all for cloudevents, and for chat those that need a person
                        and the outcome.
                      items:
                        description: RolloutEvent is something that happens to a rollout.
                        enum:
                        - started
                        - step
                        - awaiting-approval
                        - approved
                        - frozen
                        - overridden
                        - held
                        - completed
                        - failed
                        - cancelled
                        type: string
                      maxItems: 10
                      type: array
                      x-kubernetes-list-type: set
                    format:
                      description: format is that of the messages.
                      enum:
                      - cloudevents
                      - slack
                      - teams
                      type: string
                    secret:
                      description: secret names a Secret in the server's namespace.
                        It has url, and optionally key and events.
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                      type: string
                  required:
                  - format
                  - secret
                  type: object
                maxItems: 5
                type: array
                x-kubernetes-list-type: atomic
              steps:
                description: steps replace those of a config with the Rolling strategy.
                  Of several policies, the first by name gives the steps.
                items:
                  description: Step is one stop of a rollout.
                  minProperties: 1
                  properties:
                    approve:
                      description: approve waits for a person at the end of the step.
                      type: boolean
                    for:
                      description: for is how long the step lasts once it has its
                        pods.
                      maxLength: 32
                      pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                      type: string
                    pods:
                      anyOf:
                      - type: integer
                      - type: string
                      description: 'pods is how many new pods run: a count, or a percentage
                        of the replicas. It defaults to that of the previous step.'
                      maxLength: 4
                      x-kubernetes-int-or-string: true
                      x-kubernetes-validations:
                      - message: must be a count from 0 up, or a percentage from 0%
                          to 100%
                        rule: 'type(self) == int ? self >= 0 : self.size() <= 4 &&
                          self.matches(''^(100|[1-9]?[0-9])%$'')'
                    traffic:
                      description: traffic is the new revision's percentage of the
                        requests. It counts where the config's plan names the Service
                        and the route that it needs.
                      pattern: ^(100|[1-9]?[0-9])%$
                      type: string
                  type: object
                maxItems: 20
                type: array
                x-kubernetes-list-type: atomic
            required:
            - namespaceSelector
            type: object
          status:
            description: status says whether the policy is in force.
            properties:
              conditions:
                description: conditions has Ready, which is true while the policy
                  is valid and in force, and Frozen.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
