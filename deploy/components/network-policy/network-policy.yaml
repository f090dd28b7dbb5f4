# What may reach the name servers. "Network flows" in docs/install.md has where they go themselves,
# which this does not limit: a rule that closes a path to a gateway looks like a dead load balancer.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: kuadrant-coredns
  namespace: kuadrant-coredns
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: coredns
      app.kubernetes.io/instance: kuadrant
  policyTypes: [Ingress]
  ingress:
    - ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
    # The kubelet's probes come from the pod's own node, which is always let in.
    - from:
        - namespaceSelector: {}
      ports:
        - {port: 9153, protocol: TCP}
