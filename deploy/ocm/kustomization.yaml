# For the hub.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - placement.yaml
  - addon.yaml
  - template.yaml
