apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: kuadrant-coredns
  namespace: kuadrant-coredns
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: coredns
      app.kubernetes.io/instance: kuadrant
