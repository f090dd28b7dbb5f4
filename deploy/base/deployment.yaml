apiVersion: apps/v1
kind: Deployment
metadata:
  name: kuadrant-coredns
  namespace: kuadrant-coredns
  labels:
    app.kubernetes.io/name: coredns
    app.kubernetes.io/instance: kuadrant
spec:
  replicas: 2
  strategy:
    rollingUpdate:
      maxUnavailable: 0
      maxSurge: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: coredns
      app.kubernetes.io/instance: kuadrant
  template:
    metadata:
      labels:
        app.kubernetes.io/name: coredns
        app.kubernetes.io/instance: kuadrant
    spec:
      serviceAccountName: kuadrant-coredns
      # No user ID is set: the image has a numeric one, and OpenShift assigns its own.
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: coredns
              app.kubernetes.io/instance: kuadrant
          # Only the new pods count during a roll-out.
          matchLabelKeys: [pod-template-hash]
      # This is no second constraint, because the scheduler would skip all nodes that lack the label, and so spread nothing.
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: topology.kubernetes.io/zone
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: coredns
                    app.kubernetes.io/instance: kuadrant
      # This leaves time to store the state after the Corefile's lameduck.
      terminationGracePeriodSeconds: 40
      containers:
        - name: coredns
          image: coredns-activegroups
          args: [-conf, /etc/coredns/Corefile]
          env:
            # Left empty, it stops the server with a message rather than misname a cluster.
            - name: ACTIVEGROUPS_CLUSTER
              value: ""
            # Near the limit, Go then collects harder instead of being killed.
            - name: GOMEMLIMIT
              valueFrom:
                resourceFieldRef: {resource: limits.memory}
          ports:
            - {name: udp-53, containerPort: 53, protocol: UDP}
            - {name: tcp-53, containerPort: 53, protocol: TCP}
            - {name: health, containerPort: 8080}
            - {name: ready, containerPort: 8181}
            - {name: metrics, containerPort: 9153}
          livenessProbe:
            httpGet: {path: /health, port: health}
            timeoutSeconds: 5
            failureThreshold: 5
          readinessProbe:
            httpGet: {path: /ready, port: ready}
            periodSeconds: 2
            timeoutSeconds: 2
          resources:
            requests: {cpu: 250m, memory: 128Mi}
            limits: {memory: 128Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              add: [NET_BIND_SERVICE]
          volumeMounts:
            - {name: config-volume, mountPath: /etc/coredns, readOnly: true}
            - {name: state, mountPath: /var/lib/coredns}
      volumes:
        # For `state`. It outlives a restart of the container. It has no sizeLimit, because passing one evicts the pod.
        - name: state
          emptyDir: {}
        - name: config-volume
          configMap:
            name: kuadrant-coredns
