apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../common
  - operator.yaml
  - metallb.yaml
patches:
  - patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: kuadrant-coredns, namespace: kuadrant-coredns}
      spec:
        template:
          spec:
            containers:
              - name: coredns
                env: [{name: ACTIVEGROUPS_CLUSTER, value: demo-01}]
  - patch: |
      apiVersion: v1
      kind: Service
      metadata:
        name: kuadrant-coredns
        namespace: kuadrant-coredns
        annotations:
          metallb.io/address-pool: name-server
