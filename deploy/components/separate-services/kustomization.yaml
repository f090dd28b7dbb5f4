# For load balancers that refuse UDP and TCP in one Service. kuadrant-coredns keeps UDP, and
# kuadrant-coredns-tcp takes TCP. Give both the same address: see "Load balancers" in docs/install.md.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - tcp-service.yaml
patches:
  # A strategic merge cannot tell the two ports apart, because it goes by their number.
  - target: {kind: Service, name: kuadrant-coredns}
    patch: |
      - {op: test, path: /spec/ports/1/protocol, value: TCP}
      - {op: remove, path: /spec/ports/1}
