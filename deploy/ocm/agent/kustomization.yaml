# What every cluster gets. Set the image and the Corefile here, then run `make manifests`.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../base
  - work-agent.yaml
images:
  - name: coredns-activegroups
    newName: registry.example.com/coredns-activegroups
    newTag: 0.2.0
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
                env: [{name: ACTIVEGROUPS_CLUSTER, value: "{{CLUSTER_NAME}}"}]
