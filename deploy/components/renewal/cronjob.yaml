apiVersion: v1
kind: ServiceAccount
metadata:
  name: activegroups-renewal
  namespace: kuadrant-coredns
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: activegroups-renewal
  namespace: kuadrant-coredns
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [list, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: activegroups-renewal
  namespace: kuadrant-coredns
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: activegroups-renewal}
subjects:
  - {kind: ServiceAccount, name: activegroups-renewal, namespace: kuadrant-coredns}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: activegroups-renewal
  namespace: kuadrant-coredns
spec:
  schedule: "17 3 * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 3
      template:
        spec:
          serviceAccountName: activegroups-renewal
          restartPolicy: Never
          securityContext:
            runAsNonRoot: true
            seccompProfile:
              type: RuntimeDefault
          containers:
            - name: renew
              image: coredns-activegroups
              command: [/kubectl-activegroups, peer, renew]
              resources:
                requests: {cpu: 10m, memory: 64Mi}
                limits: {memory: 128Mi}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities:
                  drop: [ALL]
