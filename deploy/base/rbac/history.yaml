# The name servers' history. It exists beforehand because RBAC cannot limit `create`
# to a name. It has no data, so that applying it again overwrites nothing that they wrote.
apiVersion: v1
kind: ConfigMap
metadata:
  name: activegroups-history
  namespace: kuadrant-coredns
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: activegroups-history
  namespace: kuadrant-coredns
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [activegroups-history]
    verbs: [get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: activegroups-history
  namespace: kuadrant-coredns
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: activegroups-history}
subjects:
  - {kind: ServiceAccount, name: kuadrant-coredns, namespace: kuadrant-coredns}
