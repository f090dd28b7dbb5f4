---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    controller-gen.kubebuilder.io/version: v0.23.0
  name: failoverlatches.activegroups.internal
spec:
  group: activegroups.internal
  names:
    categories:
    - activegroups
    kind: FailoverLatch
    listKind: FailoverLatchList
    plural: failoverlatches
    shortNames:
    - fol
    singular: failoverlatch
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.serving
      name: Serving
      type: string
    - jsonPath: .spec.out
      name: Out
      type: string
    - jsonPath: .spec.counter
      name: Counter
      type: integer
    - jsonPath: .spec.policy
      name: Policy
      type: string
    - jsonPath: .spec.why
      name: Why
      priority: 1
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
          FailoverLatch records where traffic has gone under a FailoverPolicy with `failback: Manual`. The name
          servers and `kubectl activegroups promote` write it, in the name servers' namespace. Keep it out of Git.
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
            description: Spec says which groups have the traffic, and which wait for
              a promotion.
            properties:
              addresses:
                description: Addresses are those of the serving groups. They are answered
                  if no cluster has a record of those groups.
                items:
                  maxLength: 255
                  type: string
                maxItems: 16
                type: array
              by:
                description: By says who promoted the group, if a person did.
                maxLength: 250
                type: string
              counter:
                description: Counter orders the scope's latches in all clusters. The
                  highest wins, and then the later tier.
                format: int64
                maximum: 1000000000000000
                minimum: 1
                type: integer
              forced:
                description: Forced keeps all other groups out, until one that was
                  promoted while unhealthy has become healthy.
                type: boolean
              out:
                description: Out has the groups that stay out until a promotion.
                items:
                  maxLength: 63
                  type: string
                maxItems: 2048
                type: array
              policy:
                description: Policy is the NAMESPACE/NAME of the FailoverPolicy that
                  asked for the latch. Only that one can lift it.
                maxLength: 317
                type: string
              scope:
                description: Scope is the name whose active groups the latch is about.
                  The object is named after it.
                maxLength: 253
                minLength: 1
                type: string
              serving:
                description: Serving has the groups that took the traffic. A latch
                  with none has been lifted.
                items:
                  maxLength: 63
                  type: string
                maxItems: 64
                type: array
              tier:
                description: Tier is the tier that those groups had at that time.
                  The best tier is 0.
                minimum: 0
                type: integer
              unconfirmed:
                description: |-
                  Unconfirmed marks a promotion that a majority may not be able to read. The name servers
                  that have it answer without a majority, until a majority has replaced it.
                type: boolean
              version:
                description: Version is that of this format. A name server ignores
                  and reports a latch of a newer one.
                format: int32
                minimum: 1
                type: integer
              why:
                description: Why says what moved the traffic.
                maxLength: 250
                type: string
            required:
            - counter
            - scope
            - version
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
