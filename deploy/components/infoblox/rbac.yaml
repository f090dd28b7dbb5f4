apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: activegroups-dtc
  namespace: kuadrant-coredns
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [activegroups-dtc]
    verbs: [get, patch]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [activegroups-dtc]
    verbs: [get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: activegroups-dtc
  namespace: kuadrant-coredns
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: activegroups-dtc}
subjects:
  - {kind: ServiceAccount, name: kuadrant-coredns, namespace: kuadrant-coredns}
---
# Peers read the Lease to learn whether this cluster has a writer.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: activegroups-dtc-peer
  namespace: kuadrant-coredns
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [activegroups-dtc]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: activegroups-dtc-peer
  namespace: kuadrant-coredns
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: activegroups-dtc-peer}
subjects:
  - {kind: ServiceAccount, name: activegroups-peer, namespace: kuadrant-coredns}
