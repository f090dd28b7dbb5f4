# Lets a peer's token ask for its own successor, and for nothing else. A stolen token
# could do so too: to revoke them all, delete the account and create it again.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: activegroups-peer-self-renewal
  namespace: kuadrant-coredns
rules:
  - apiGroups: [""]
    resources: [serviceaccounts/token]
    resourceNames: [activegroups-peer]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: activegroups-peer-self-renewal
  namespace: kuadrant-coredns
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: activegroups-peer-self-renewal}
subjects:
  - {kind: ServiceAccount, name: activegroups-peer, namespace: kuadrant-coredns}
