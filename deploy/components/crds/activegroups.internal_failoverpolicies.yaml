---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    controller-gen.kubebuilder.io/version: v0.23.0
  name: failoverpolicies.activegroups.internal
spec:
  group: activegroups.internal
  names:
    categories:
    - activegroups
    kind: FailoverPolicy
    listKind: FailoverPolicyList
    plural: failoverpolicies
    shortNames:
    - fop
    singular: failoverpolicy
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.failback
      name: Failback
      type: string
    - jsonPath: .status.matched
      name: Matched
      type: integer
    - jsonPath: .status.serving
      name: Serving
      type: string
    - jsonPath: .status.conditions[?(@.type=="Latched")].status
      name: Latched
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          FailoverPolicy says how some hosts fail over between groups of clusters. It governs only the
          DNSRecords of its own namespace. Put the same one into every cluster.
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
            description: |-
              Spec is the rules. A field that is left out keeps the Corefile's setting, and an annotation
              on a DNSRecord overrides a field.
            properties:
              failback:
                description: |-
                  Failback says whether traffic returns to an earlier tier by itself. With Manual, earlier tiers
                  stay out until `kubectl activegroups promote`, even if the tier that serves fails.
                  The default is Automatic.
                enum:
                - Automatic
                - Manual
                type: string
              failover:
                description: |-
                  Failover says what it takes for traffic to move to a later tier. Automatic: a name server finds that the
                  serving tier has failed. Quorum: the serving cluster reports that itself, or a majority of the clusters that
                  run a name server finds it. Manual: a person promotes or drains a group.
                  The default is Quorum with manual failback, and otherwise Automatic.
                enum:
                - Automatic
                - Quorum
                - Manual
                type: string
              fall:
                description: Fall is how long an address must stay failed before it
                  leaves, from 0s to 24h.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration from 0s to 24h, such as 5s
                  rule: self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self)
                    <= duration('24h')
              healthCheck:
                description: HealthCheck takes the place of the operator's probes
                  for the policy's hosts.
                properties:
                  hostname:
                    description: |-
                      Hostname is the name that the request is for. It is never looked up. The default is the host's own,
                      so a wildcard host needs one. A name under a pattern of the policy is sent only for the wildcard that covers it.
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: must be one host name, such as any.apps.example.com
                      rule: self.matches(r'^([\w-]{1,63}\.)*[\w-]{1,63}\.?$')
                  path:
                    description: Path is what HTTP and HTTPS ask for. The default
                      is /.
                    maxLength: 1024
                    pattern: ^/[!-~]*$
                    type: string
                  port:
                    description: Port is 80 for HTTP and 443 for HTTPS by default.
                      The other protocols need one.
                    maximum: 65535
                    minimum: 1
                    type: integer
                  protocol:
                    description: |-
                      Protocol is TCP for a connect, HTTP or HTTPS for a GET, or GRPC for the standard health service.
                      No certificate is verified.
                    enum:
                    - TCP
                    - HTTP
                    - HTTPS
                    - GRPC
                    type: string
                  service:
                    description: Service is the one that GRPC asks about. The default
                      is the whole server.
                    maxLength: 1024
                    pattern: ^[!-~]*$
                    type: string
                  statuses:
                    description: Statuses are those that pass, for HTTP and HTTPS.
                      The default is 200 and 201. No redirect is followed.
                    items:
                      maximum: 599
                      minimum: 200
                      type: integer
                    maxItems: 32
                    type: array
                  tls:
                    description: TLS makes GRPC use TLS.
                    type: boolean
                required:
                - protocol
                type: object
                x-kubernetes-validations:
                - message: TCP and GRPC need a port
                  rule: self.protocol in ['HTTP', 'HTTPS'] || has(self.port)
                - message: path and statuses are only for HTTP and HTTPS
                  rule: self.protocol in ['HTTP', 'HTTPS'] || !(has(self.path) ||
                    has(self.statuses))
                - message: service and tls are only for GRPC
                  rule: self.protocol == 'GRPC' || !(has(self.service) || has(self.tls))
                - message: TCP sends no hostname
                  rule: self.protocol != 'TCP' || !has(self.hostname)
              hosts:
                description: |-
                  Hosts are the root hosts to govern. A pattern such as *.example.com matches that wildcard host
                  and every host below example.com. Among policies, an exact host beats a pattern, a longer
                  pattern beats a shorter one, and then the older policy wins.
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
              lastResort:
                description: 'LastResort is what to answer when no group may serve:
                  IP addresses, or one host name.'
                items:
                  maxLength: 253
                  type: string
                maxItems: 16
                type: array
                x-kubernetes-validations:
                - message: must be IP addresses, or one host name
                  rule: self.all(entry, isIP(entry)) || (self.size() == 1 && self[0].matches(r'^([\w-]{1,63}\.)+[A-Za-z][\w-]{0,62}\.?$'))
              priority:
                description: |-
                  Priority is tiers of groups, best first, such as [[east], [west, north]]. The best tier that has
                  a healthy group serves. Groups that are not listed share a last tier.
                items:
                  description: Tier is the groups that share a priority.
                  items:
                    maxLength: 63
                    type: string
                    x-kubernetes-validations:
                    - message: must be one group name, with no space, quote, comma,
                        semicolon, & or =
                      rule: self.matches(r'^[^;&,=\x22\x27\pC\pZ]+$')
                  maxItems: 64
                  minItems: 1
                  type: array
                maxItems: 10
                type: array
                x-kubernetes-validations:
                - message: a group may be in only one tier
                  rule: self.all(tier, tier.all(group, self.exists_one(other, group
                    in other)))
              require:
                description: 'Require says how many of a host''s addresses in a cluster
                  must be up: all, more than half, or any one.'
                enum:
                - all
                - most
                - any
                type: string
              rise:
                description: |-
                  Rise is how long an address that has failed must pass before it returns, from 0s to 24h.
                  It replaces the run of passes, which lengthens with each relapse.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration from 0s to 24h, such as 5s
                  rule: self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self)
                    <= duration('24h')
              together:
                description: |-
                  Together makes a group serve all of the hosts or none of them. If no group is healthy for
                  every host, the traffic stays where it is.
                type: boolean
              within:
                description: |-
                  Within is the longest that a client may keep getting a failed address, from 5s to 24h.
                  The pace of the checks and the TTLs follow from it.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration from 5s to 24h, such as 10s
                  rule: self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self)
                    >= duration('5s') && duration(self) <= duration('24h')
            required:
            - hosts
            type: object
          status:
            description: Status is what this cluster's name servers make of the policy.
            properties:
              conditions:
                description: |-
                  Conditions have the types Ready, MatchesNothing, UnknownGroup, Overridden,
                  DiffersBetweenClusters, Latched and NotObeyed.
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
                description: Matched is how many hosts the policy matches.
                format: int32
                type: integer
              observedGeneration:
                description: ObservedGeneration is the generation of the spec that
                  this status is about.
                format: int64
                type: integer
              serving:
                description: Serving says in one line which groups serve the hosts.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
