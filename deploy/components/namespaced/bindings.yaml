apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: activegroups-server
  namespace: api-gateway
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: activegroups-server}
subjects:
  - {kind: ServiceAccount, name: kuadrant-coredns, namespace: kuadrant-coredns}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: activegroups-peer
  namespace: api-gateway
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: activegroups-peer}
subjects:
  - {kind: ServiceAccount, name: activegroups-peer, namespace: kuadrant-coredns}
