apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../../base
  - gateway.yaml
  - dns.yaml
components:
  - ../../../components/monitoring
  - ../../../components/namespaced
  - ../../../components/renewal
images:
  - name: coredns-activegroups
    newName: registry.example.com/coredns-activegroups
    newTag: latest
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
