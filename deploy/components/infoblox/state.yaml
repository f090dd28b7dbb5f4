# Both exist beforehand because RBAC cannot limit `create` to a name. They are
# empty so that applying them again overwrites nothing that the plugin wrote.
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  name: activegroups-dtc
  namespace: kuadrant-coredns
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: activegroups-dtc
  namespace: kuadrant-coredns
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
