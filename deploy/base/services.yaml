apiVersion: v1
kind: Service
metadata:
  name: kuadrant-coredns
  namespace: kuadrant-coredns
  labels:
    app.kubernetes.io/name: coredns
    app.kubernetes.io/instance: kuadrant
spec:
  type: LoadBalancer
  # Keeps the client's address, which geoip and acl need.
  externalTrafficPolicy: Local
  selector:
    app.kubernetes.io/name: coredns
    app.kubernetes.io/instance: kuadrant
  ports:
    - {name: udp-53, port: 53, protocol: UDP}
    - {name: tcp-53, port: 53, protocol: TCP}
---
apiVersion: v1
kind: Service
metadata:
  name: kuadrant-coredns-metrics
  namespace: kuadrant-coredns
  labels:
    app.kubernetes.io/name: coredns
    app.kubernetes.io/instance: kuadrant
    app.kubernetes.io/component: metrics
spec:
  selector:
    app.kubernetes.io/name: coredns
    app.kubernetes.io/instance: kuadrant
  ports:
    - {name: metrics, port: 9153}
