# Renews the peer tokens daily. Every cluster that is a peer needs it too, for self-renewal.yaml.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - cronjob.yaml
  - self-renewal.yaml
