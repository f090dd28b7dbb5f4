# What other clusters' name servers may do in this one.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: activegroups-peer
  namespace: kuadrant-coredns
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: activegroups-peer
rules:
  - apiGroups: [kuadrant.io]
    resources: [dnsrecords, dnshealthcheckprobes]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: activegroups-peer
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: activegroups-peer
subjects:
  - kind: ServiceAccount
    name: activegroups-peer
    namespace: kuadrant-coredns
