# For `kubectl patch deployment kuadrant-coredns --patch-file`. Put your image in first.
spec:
  # Kuadrant's install has one replica and maxUnavailable: 1, which stops the old pod before the new one is ready.
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: 0
      maxSurge: 1
  template:
    spec:
      serviceAccountName: kuadrant-coredns
      containers:
        - name: coredns
          image: registry.example.com/coredns-activegroups:0.2.0
          env:
            # Near the limit, Go then collects harder instead of being killed.
            - name: GOMEMLIMIT
              value: null
              valueFrom:
                resourceFieldRef: {resource: limits.memory}
          resources:
            limits:
              # A throttled server starts slowly, and is late with its answers and its health checks.
              cpu: null
          securityContext:
            capabilities:
              add: [NET_BIND_SERVICE]
          volumeMounts:
            - {name: state, mountPath: /var/lib/coredns}
      volumes:
        # For `state /var/lib/coredns` in the Corefile.
        - name: state
          emptyDir: {}
        # Mounts every key, so that the zone file of the old TXT can be deleted later.
        - name: config-volume
          configMap:
            items: null
