# A plain install, with the names and selectors of Kuadrant's own. An overlay sets
# the image, the zone and the cluster's name: see examples/two-clusters.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - rbac
  - deployment.yaml
  - services.yaml
  - disruption-budget.yaml
configMapGenerator:
  - name: kuadrant-coredns
    namespace: kuadrant-coredns
    files: [Corefile]
generatorOptions:
  # The reload plugin picks a change up, so the pods need not roll.
  disableNameSuffixHash: true
