# Generated from deploy/ocm/agent by `make manifests`. Do not edit.
apiVersion: addon.open-cluster-management.io/v1alpha1
kind: AddOnTemplate
metadata:
  name: activegroups
  annotations:
    # deploy/ocm-rollout gives the template this name.
    activegroups/versioned-name: activegroups-560834837
spec:
  addonName: activegroups
  agentSpec:
    manifestConfigs:
      # The name servers write their history there, and an update would erase it.
      - resourceIdentifier: {resource: configmaps, namespace: kuadrant-coredns, name: activegroups-history}
        updateStrategy: {type: CreateOnly}
      # The same goes for the plans, approvals and Lease of the infoblox component.
      - resourceIdentifier: {resource: configmaps, namespace: kuadrant-coredns, name: activegroups-dtc}
        updateStrategy: {type: CreateOnly}
      - resourceIdentifier: {group: coordination.k8s.io, resource: leases, namespace: kuadrant-coredns, name: activegroups-dtc}
        updateStrategy: {type: CreateOnly}
      # A roll-out goes on once every object is Available, which by default means only that it exists.
      # The name is a pattern because the add-on manager has an entry of its own for the exact name, and
      # drops conditionRules when it merges the two.
      - resourceIdentifier: {group: apps, resource: deployments, namespace: kuadrant-coredns, name: "kuadrant-coredns*"}
        conditionRules:
          - condition: Available
            type: CEL
            celExpressions:
              # The work agent may look before it has applied the change, and would find the old pods ready.
              - object.spec.template.metadata.annotations['activegroups/template'] == '560834837'
              - object.status.observedGeneration == object.metadata.generation
              - object.status.updatedReplicas == object.spec.replicas
              - object.status.replicas == object.spec.replicas
              - object.status.availableReplicas == object.spec.replicas
    workload:
      manifests:
        - apiVersion: v1
          kind: Namespace
          metadata:
            labels:
              pod-security.kubernetes.io/enforce: restricted
              pod-security.kubernetes.io/warn: restricted
            name: kuadrant-coredns
        - apiVersion: v1
          automountServiceAccountToken: false
          kind: ServiceAccount
          metadata:
            name: activegroups-peer
            namespace: kuadrant-coredns
        - apiVersion: v1
          kind: ServiceAccount
          metadata:
            name: kuadrant-coredns
            namespace: kuadrant-coredns
        - apiVersion: rbac.authorization.k8s.io/v1
          kind: Role
          metadata:
            name: activegroups-history
            namespace: kuadrant-coredns
          rules:
          - apiGroups:
            - ""
            resourceNames:
            - activegroups-history
            resources:
            - configmaps
            verbs:
            - get
            - patch
        - apiVersion: rbac.authorization.k8s.io/v1
          kind: Role
          metadata:
            name: activegroups-latches
            namespace: kuadrant-coredns
          rules:
          - apiGroups:
            - activegroups.internal
            resources:
            - failoverlatches
            verbs:
            - get
            - list
            - watch
            - create
            - update
            - patch
        - apiVersion: rbac.authorization.k8s.io/v1
          kind: Role
          metadata:
            name: activegroups-peer-secrets
            namespace: kuadrant-coredns
          rules:
          - apiGroups:
            - ""
            resources:
            - secrets
            verbs:
            - list
            - watch
        - apiVersion: rbac.authorization.k8s.io/v1
          kind: Role
          metadata:
            name: activegroups-read-latches
            namespace: kuadrant-coredns
          rules:
          - apiGroups:
            - activegroups.internal
            resources:
            - failoverlatches
            verbs:
            - list
            - watch
        - apiVersion: rbac.authorization.k8s.io/v1
          kind: Role
          metadata:
            name: activegroups-read-verdicts
            namespace: kuadrant-coredns
          rules:
          - apiGroups:
            - coordination.k8s.io
            resources:
            - leases
            verbs:
            - list
            - watch
        - apiVersion: rbac.authorization.k8s.io/v1
          kind: Role
          metadata:
            name: activegroups-verdicts
            namespace: kuadrant-coredns
          rules:
          - apiGroups:
            - coordination.k8s.io
            resources:
            - leases
            verbs:
            - list
            - watch
            - create
            - patch
            - delete
        - apiVersion: rbac.authorization.k8s.io/v1
          kind: ClusterRole
          metadata:
            name: activegroups-peer
          rules:
          - apiGroups:
            - kuadrant.io
            resources:
            - dnsrecords
            - dnshealthcheckprobes
            verbs:
            - list
            - watch
          - apiGroups:
            - activegroups.internal
            resources:
            - failoverpolicies
            - drains
            verbs:
            - list
            - watch
        - apiVersion: rbac.authorization.k8s.io/v1
          kind: ClusterRole
          metadata:
            name: activegroups-server
          rules:
          - apiGroups:
            - kuadrant.io
            resources:
            - dnsrecords
            - dnshealthcheckprobes
            verbs:
            - list
            - watch
          - apiGroups:
            - kuadrant.io
            resources:
            - dnsrecords
            verbs:
            - patch
          - apiGroups:
            - ""
            resources:
            - events
            verbs:
            - get
            - create
            - patch
          - apiGroups:
            - activegroups.internal
            resources:
            - failoverpolicies
            - drains
            verbs:
            - list
            - watch
          - apiGroups:
            - activegroups.internal
            resources:
            - failoverpolicies/status
            - drains/status
            verbs:
            - get
            - update
        - apiVersion: rbac.authorization.k8s.io/v1
          kind: ClusterRole
          metadata:
            annotations:
              addon.open-cluster-management.io/deletion-orphan: ""
            labels:
              open-cluster-management.io/aggregate-to-work: "true"
            name: activegroups-work-agent
          rules:
          - apiGroups:
            - monitoring.coreos.com
            resources:
            - prometheusrules
            - servicemonitors
            verbs:
            - get
            - list
            - watch
            - create
            - update
            - patch
            - delete
        - apiVersion: rbac.authorization.k8s.io/v1
          kind: RoleBinding
          metadata:
            name: activegroups-history
            namespace: kuadrant-coredns
          roleRef:
            apiGroup: rbac.authorization.k8s.io
            kind: Role
            name: activegroups-history
          subjects:
          - kind: ServiceAccount
            name: kuadrant-coredns
            namespace: kuadrant-coredns
        - apiVersion: rbac.authorization.k8s.io/v1
          kind: RoleBinding
          metadata:
            name: activegroups-latches
            namespace: kuadrant-coredns
          roleRef:
            apiGroup: rbac.authorization.k8s.io
            kind: Role
            name: activegroups-latches
          subjects:
          - kind: ServiceAccount
            name: kuadrant-coredns
            namespace: kuadrant-coredns
        - apiVersion: rbac.authorization.k8s.io/v1
          kind: RoleBinding
          metadata:
            name: activegroups-peer-secrets
            namespace: kuadrant-coredns
          roleRef:
            apiGroup: rbac.authorization.k8s.io
            kind: Role
            name: activegroups-peer-secrets
          subjects:
          - kind: ServiceAccount
            name: kuadrant-coredns
            namespace: kuadrant-coredns
        - apiVersion: rbac.authorization.k8s.io/v1
          kind: RoleBinding
          metadata:
            name: activegroups-read-latches
            namespace: kuadrant-coredns
          roleRef:
            apiGroup: rbac.authorization.k8s.io
            kind: Role
            name: activegroups-read-latches
          subjects:
          - kind: ServiceAccount
            name: activegroups-peer
            namespace: kuadrant-coredns
        - apiVersion: rbac.authorization.k8s.io/v1
          kind: RoleBinding
          metadata:
            name: activegroups-read-verdicts
            namespace: kuadrant-coredns
          roleRef:
            apiGroup: rbac.authorization.k8s.io
            kind: Role
            name: activegroups-read-verdicts
          subjects:
          - kind: ServiceAccount
            name: activegroups-peer
            namespace: kuadrant-coredns
        - apiVersion: rbac.authorization.k8s.io/v1
          kind: RoleBinding
          metadata:
            name: activegroups-verdicts
            namespace: kuadrant-coredns
          roleRef:
            apiGroup: rbac.authorization.k8s.io
            kind: Role
            name: activegroups-verdicts
          subjects:
          - kind: ServiceAccount
            name: kuadrant-coredns
            namespace: kuadrant-coredns
        - apiVersion: rbac.authorization.k8s.io/v1
          kind: ClusterRoleBinding
          metadata:
            name: activegroups-peer
          roleRef:
            apiGroup: rbac.authorization.k8s.io
            kind: ClusterRole
            name: activegroups-peer
          subjects:
          - kind: ServiceAccount
            name: activegroups-peer
            namespace: kuadrant-coredns
        - apiVersion: rbac.authorization.k8s.io/v1
          kind: ClusterRoleBinding
          metadata:
            name: activegroups-server
          roleRef:
            apiGroup: rbac.authorization.k8s.io
            kind: ClusterRole
            name: activegroups-server
          subjects:
          - kind: ServiceAccount
            name: kuadrant-coredns
            namespace: kuadrant-coredns
        - apiVersion: v1
          kind: ConfigMap
          metadata:
            annotations:
              argocd.argoproj.io/sync-options: Prune=false,Delete=false
            name: activegroups-history
            namespace: kuadrant-coredns
        - apiVersion: v1
          data:
            Corefile: |
              k.example.com {
                  errors
                  health {
                      # A load balancer may need two failed checks, 10 s apart, to stop sending queries to a pod's node.
                      lameduck 25s
                  }
                  ready
                  reload
                  prometheus :9153
                  metadata
                  activegroups {
                      cluster {$ACTIVEGROUPS_CLUSTER}
                      peer_secrets kuadrant-coredns
                      state /var/lib/coredns
                      status localhost:8282
                  }
                  kuadrant {
                      # Replace this with a line for each cluster's name server. See docs/install.md.
                      nameserver none
                  }
              }
          kind: ConfigMap
          metadata:
            name: kuadrant-coredns
            namespace: kuadrant-coredns
        - apiVersion: v1
          kind: Service
          metadata:
            labels:
              app.kubernetes.io/instance: kuadrant
              app.kubernetes.io/name: coredns
            name: kuadrant-coredns
            namespace: kuadrant-coredns
          spec:
            externalTrafficPolicy: Local
            ports:
            - name: udp-53
              port: 53
              protocol: UDP
            - name: tcp-53
              port: 53
              protocol: TCP
            selector:
              app.kubernetes.io/instance: kuadrant
              app.kubernetes.io/name: coredns
            type: LoadBalancer
        - apiVersion: v1
          kind: Service
          metadata:
            labels:
              app.kubernetes.io/component: metrics
              app.kubernetes.io/instance: kuadrant
              app.kubernetes.io/name: coredns
            name: kuadrant-coredns-metrics
            namespace: kuadrant-coredns
          spec:
            ports:
            - name: metrics
              port: 9153
            selector:
              app.kubernetes.io/instance: kuadrant
              app.kubernetes.io/name: coredns
        - apiVersion: apps/v1
          kind: Deployment
          metadata:
            labels:
              app.kubernetes.io/instance: kuadrant
              app.kubernetes.io/name: coredns
            name: kuadrant-coredns
            namespace: kuadrant-coredns
          spec:
            replicas: 2
            selector:
              matchLabels:
                app.kubernetes.io/instance: kuadrant
                app.kubernetes.io/name: coredns
            strategy:
              rollingUpdate:
                maxSurge: 1
                maxUnavailable: 0
            template:
              metadata:
                annotations:
                  activegroups/template: "560834837"
                labels:
                  app.kubernetes.io/instance: kuadrant
                  app.kubernetes.io/name: coredns
              spec:
                affinity:
                  podAntiAffinity:
                    preferredDuringSchedulingIgnoredDuringExecution:
                    - podAffinityTerm:
                        labelSelector:
                          matchLabels:
                            app.kubernetes.io/instance: kuadrant
                            app.kubernetes.io/name: coredns
                        topologyKey: topology.kubernetes.io/zone
                      weight: 100
                containers:
                - args:
                  - -conf
                  - /etc/coredns/Corefile
                  env:
                  - name: ACTIVEGROUPS_CLUSTER
                    value: '{{CLUSTER_NAME}}'
                  - name: GOMEMLIMIT
                    valueFrom:
                      resourceFieldRef:
                        resource: limits.memory
                  image: registry.example.com/coredns-activegroups:0.2.0
                  livenessProbe:
                    failureThreshold: 5
                    httpGet:
                      path: /health
                      port: health
                    timeoutSeconds: 5
                  name: coredns
                  ports:
                  - containerPort: 53
                    name: udp-53
                    protocol: UDP
                  - containerPort: 53
                    name: tcp-53
                    protocol: TCP
                  - containerPort: 8080
                    name: health
                  - containerPort: 8181
                    name: ready
                  - containerPort: 9153
                    name: metrics
                  readinessProbe:
                    httpGet:
                      path: /ready
                      port: ready
                    periodSeconds: 2
                    timeoutSeconds: 2
                  resources:
                    limits:
                      memory: 128Mi
                    requests:
                      cpu: 250m
                      memory: 128Mi
                  securityContext:
                    allowPrivilegeEscalation: false
                    capabilities:
                      add:
                      - NET_BIND_SERVICE
                      drop:
                      - ALL
                    readOnlyRootFilesystem: true
                  volumeMounts:
                  - mountPath: /etc/coredns
                    name: config-volume
                    readOnly: true
                  - mountPath: /var/lib/coredns
                    name: state
                securityContext:
                  runAsNonRoot: true
                  seccompProfile:
                    type: RuntimeDefault
                serviceAccountName: kuadrant-coredns
                terminationGracePeriodSeconds: 40
                topologySpreadConstraints:
                - labelSelector:
                    matchLabels:
                      app.kubernetes.io/instance: kuadrant
                      app.kubernetes.io/name: coredns
                  matchLabelKeys:
                  - pod-template-hash
                  maxSkew: 1
                  topologyKey: kubernetes.io/hostname
                  whenUnsatisfiable: ScheduleAnyway
                volumes:
                - emptyDir: {}
                  name: state
                - configMap:
                    name: kuadrant-coredns
                  name: config-volume
        - apiVersion: policy/v1
          kind: PodDisruptionBudget
          metadata:
            name: kuadrant-coredns
            namespace: kuadrant-coredns
          spec:
            maxUnavailable: 1
            selector:
              matchLabels:
                app.kubernetes.io/instance: kuadrant
                app.kubernetes.io/name: coredns
            unhealthyPodEvictionPolicy: AlwaysAllow
