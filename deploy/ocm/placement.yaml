apiVersion: v1
kind: Namespace
metadata:
  name: activegroups
---
apiVersion: cluster.open-cluster-management.io/v1beta2
kind: ManagedClusterSetBinding
metadata:
  name: global
  namespace: activegroups
spec:
  clusterSet: global
---
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata:
  name: name-servers
  namespace: activegroups
spec:
  predicates:
    - requiredClusterSelector:
        labelSelector:
          matchLabels:
            activegroups/name-server: "true"
          # The hub is never in the DNS path.
          matchExpressions:
            - {key: local-cluster, operator: NotIn, values: ["true"]}
  # Without these, losing the link to the hub would uninstall a name server.
  tolerations:
    - {key: cluster.open-cluster-management.io/unreachable, operator: Exists}
    - {key: cluster.open-cluster-management.io/unavailable, operator: Exists}
