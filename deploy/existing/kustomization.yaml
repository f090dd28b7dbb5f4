# What an install of Kuadrant's CoreDNS lacks. deployment-patch.yaml does the rest.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../base/rbac
