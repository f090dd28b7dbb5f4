---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    controller-gen.kubebuilder.io/version: v0.23.0
  name: drains.activegroups.internal
spec:
  group: activegroups.internal
  names:
    categories:
    - activegroups
    kind: Drain
    listKind: DrainList
    plural: drains
    shortNames:
    - drn
    singular: drain
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.group
      name: Group
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.matched
      name: Matched
      type: integer
    - jsonPath: .spec.from
      name: From
      priority: 1
      type: string
    - jsonPath: .spec.until
      name: Until
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .spec.reason
      name: Reason
      type: string
    - jsonPath: .spec.by
      name: By
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          Drain keeps traffic away from a group of clusters, at once or for a planned time. Drains add up.
          Put the same one into every cluster.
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
            description: Spec says which group to drain, for which hosts, and when.
            properties:
              by:
                description: By says who drained the group. `kubectl activegroups
                  drain` fills it in.
                maxLength: 250
                type: string
              except:
                description: Except has the hosts and patterns to leave alone.
                items:
                  maxLength: 253
                  type: string
                  x-kubernetes-validations:
                  - message: must be a host name such as shop.example.com, or a pattern
                      such as *.example.com
                    rule: self.matches(r'^(\*\.)?([\w-]{1,63}\.)*[\w-]{1,63}\.?$')
                maxItems: 1000
                type: array
              from:
                description: From is when the drain starts, such as 2027-01-09T22:00:00Z.
                  The default is at once.
                format: date-time
                type: string
              group:
                description: Group is the group to keep traffic away from, as its
                  DNS Operator names it.
                maxLength: 63
                type: string
                x-kubernetes-validations:
                - message: must be one group name, with no space, quote, comma, semicolon,
                    & or =
                  rule: self.matches(r'^[^;&,=\x22\x27\pC\pZ]+$')
              hosts:
                description: |-
                  Hosts are the root hosts to drain. A pattern such as *.example.com matches that wildcard host and
                  every host below example.com. Leave it out to drain all hosts, also those that are made later.
                items:
                  maxLength: 253
                  type: string
                  x-kubernetes-validations:
                  - message: must be a host name such as shop.example.com, or a pattern
                      such as *.example.com
                    rule: self.matches(r'^(\*\.)?([\w-]{1,63}\.)*[\w-]{1,63}\.?$')
                maxItems: 1000
                minItems: 1
                type: array
              reason:
                description: Reason says why. It is shown wherever the group is shown
                  as drained.
                maxLength: 250
                type: string
              until:
                description: Until is when the drain ends. By default it lasts until
                  it is deleted.
                format: date-time
                type: string
            required:
            - group
            type: object
            x-kubernetes-validations:
            - message: until must be after from
              rule: '!has(self.from) || !has(self.until) || self.until > self.from'
          status:
            description: Status is what this cluster's name servers make of the drain.
            properties:
              conditions:
                description: Conditions have the types Ready, MatchesNothing, UnknownGroup,
                  NotObeyed and DiffersBetweenClusters.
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
              hosts:
                description: Hosts has the first 50 of those hosts, by name.
                items:
                  description: HostStatus says which groups serve one host, and why.
                  properties:
                    name:
                      description: Name is the root host.
                      type: string
                    reason:
                      description: Reason says why those groups serve.
                      type: string
                    serving:
                      description: Serving has the groups that serve it.
                      items:
                        type: string
                      type: array
                    waiting:
                      description: Waiting has the groups that stay out until `kubectl
                        activegroups promote`.
                      items:
                        type: string
                      type: array
                  required:
                  - name
                  type: object
                maxItems: 50
                type: array
              matched:
                description: Matched is how many hosts the drain matches.
                format: int32
                type: integer
              observedGeneration:
                description: ObservedGeneration is the generation of the spec that
                  this status is about.
                format: int64
                type: integer
              phase:
                description: Phase is Pending before from, Ended from until on, and
                  Active in between.
                enum:
                - Pending
                - Active
                - Ended
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
