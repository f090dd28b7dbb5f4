apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: kuadrant-coredns
  namespace: kuadrant-coredns
spec:
  selector:
    # Argo CD 2 overwrites app.kubernetes.io/instance on a Service, so that label is left out.
    matchLabels:
      app.kubernetes.io/name: coredns
      app.kubernetes.io/component: metrics
  endpoints:
    - port: metrics
      interval: 15s
