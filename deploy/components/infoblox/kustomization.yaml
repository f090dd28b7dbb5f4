# What the infobloxdtc plugin needs in a cluster: its Lease, the ConfigMap that
# carries plans and approvals, and the grid account from the Secret `infoblox`.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - state.yaml
  - rbac.yaml
patches:
  - patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: kuadrant-coredns
        namespace: kuadrant-coredns
      spec:
        template:
          spec:
            containers:
              - name: coredns
                volumeMounts:
                  - {name: infoblox, mountPath: /etc/infoblox, readOnly: true}
            volumes:
              # Optional, so that a missing Secret never keeps a name server from starting.
              - name: infoblox
                secret: {secretName: infoblox, optional: true}
