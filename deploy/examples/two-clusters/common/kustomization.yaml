apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../../base
  - gateway.yaml
  - provider-secret.yaml
  - dns-policy.yaml
components:
  # Deleting this overlay deletes the CRDs, and with them every policy, Drain and latch.
  - ../../../components/crds
  - ../../../components/monitoring
  - ../../../components/renewal
images:
  - name: coredns-activegroups
    newName: registry.example.com/coredns-activegroups
    newTag: 0.2.0
configMapGenerator:
  - name: kuadrant-coredns
    namespace: kuadrant-coredns
    behavior: replace
    files: [Corefile]
patches:
  # A fixed address lets the provider Secret and the cluster's DNS name it. Choose one from your service network.
  - target: {kind: Service, name: kuadrant-coredns}
    patch: |
      - {op: add, path: /spec/clusterIP, value: 192.0.2.153}
