apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: kuadrant-coredns
  namespace: kuadrant-coredns
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: coredns
      app.kubernetes.io/instance: kuadrant
      app.kubernetes.io/component: metrics
  endpoints:
    - port: metrics
      interval: 15s
