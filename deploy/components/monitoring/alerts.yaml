# Each alert has an entry of its name in docs/monitoring.md.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: activegroups
  namespace: kuadrant-coredns
spec:
  groups:
    - name: activegroups
      rules:
        - alert: ActiveGroupsNoHealthyGroup
          expr: max by (scope) (coredns_activegroups_group_reason{state="last-resort"})
          for: 2m
          labels: {severity: critical}
          annotations:
            summary: "No group of {{ $labels.scope }} is healthy"
        - alert: ActiveGroupsPeerOutOfSight
          expr: min by (cluster) (coredns_activegroups_cluster_in_sight) == 0
          for: 2m
          labels: {severity: warning}
          annotations:
            summary: "A name server cannot watch {{ $labels.cluster }}"
        - alert: ActiveGroupsServersDisagree
          # A server that has the scope, but does not know the group at all, also disagrees.
          expr: |
            count by (scope) (
              (sum by (scope, group) (coredns_activegroups_group_active) > 0)
              < on (scope) group_left
              count by (scope) (count without (group) (coredns_activegroups_group_active))
            )
          for: 2m
          labels: {severity: warning}
          annotations:
            summary: "Name servers disagree on {{ $labels.scope }}"
        - alert: ActiveGroupsOperatorNotConverging
          expr: max by (host) (coredns_activegroups_operator_lag_seconds) > 300
          for: 1m
          labels: {severity: warning}
          annotations:
            summary: "An operator has not read the active groups of {{ $labels.host }}"
        - alert: ActiveGroupsTokenExpiring
          # The pod's own token is short-lived, and the kubelet renews it.
          expr: |
            min by (cluster) (
              coredns_activegroups_token_expiry_seconds and ignoring (source) coredns_activegroups_peer_info
            ) < 7 * 24 * 3600
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: "The token for {{ $labels.cluster }} expires within a week"
        - alert: ActiveGroupsDrainNotObeyed
          expr: max by (scope) (coredns_activegroups_drain_ignored)
          for: 1m
          labels: {severity: critical}
          annotations:
            summary: "A drained group still serves {{ $labels.scope }}"
