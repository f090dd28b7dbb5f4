rule_files: [rules.yaml]
tests:
  - name: nothing fires while all is well, or during a short failover
    interval: 1m
    input_series:
      - {series: 'coredns_activegroups_group_active{instance="1", scope="echo", group="a"}', values: 1x20}
      - {series: 'coredns_activegroups_group_active{instance="2", scope="echo", group="a"}', values: 1x20}
      - {series: 'coredns_activegroups_group_active{instance="1", scope="echo", group="b"}', values: 1x13 0x6}
      - {series: 'coredns_activegroups_group_active{instance="2", scope="echo", group="b"}', values: 1x14 0x5}
      - {series: 'coredns_activegroups_group_reason{instance="1", scope="echo", group="b", state="unhealthy"}', values: 1x20}
      - {series: 'coredns_activegroups_cluster_in_sight{instance="1", cluster="b"}', values: 1x20}
      - {series: 'coredns_activegroups_operator_lag_seconds{instance="1", host="echo"}', values: 20x20}
      - {series: 'coredns_activegroups_token_expiry_seconds{instance="1", cluster="a"}', values: 3000x20}
      - {series: 'coredns_activegroups_token_expiry_seconds{instance="1", cluster="b"}', values: 2000000x20}
      - {series: 'coredns_activegroups_peer_info{instance="1", cluster="b", source="secret"}', values: 1x20}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[20m])', eval_time: 20m, exp_samples: []}

  - name: each alert fires
    interval: 1m
    input_series:
      - {series: 'coredns_activegroups_group_reason{instance="1", scope="echo", group="a", state="last-resort"}', values: 1x20}
      - {series: 'coredns_activegroups_cluster_in_sight{instance="1", cluster="b"}', values: 0x20}
      - {series: 'coredns_activegroups_cluster_in_sight{instance="2", cluster="b"}', values: 1x20}
      - {series: 'coredns_activegroups_group_active{instance="1", scope="echo", group="a"}', values: 1x20}
      - {series: 'coredns_activegroups_group_active{instance="2", scope="echo", group="a"}', values: 0x20}
      - {series: 'coredns_activegroups_group_active{instance="1", scope="shop", group="a"}', values: 1x20}
      - {series: 'coredns_activegroups_group_active{instance="2", scope="shop", group="a"}', values: 1x20}
      - {series: 'coredns_activegroups_group_active{instance="2", scope="shop", group="unknown-to-1"}', values: 1x20}
      - {series: 'coredns_activegroups_operator_lag_seconds{instance="1", host="echo"}', values: 0+60x20}
      - {series: 'coredns_activegroups_token_expiry_seconds{instance="1", cluster="b"}', values: 86400x20}
      - {series: 'coredns_activegroups_peer_info{instance="1", cluster="b", source="secret"}', values: 1x20}
      - {series: 'coredns_activegroups_drain_ignored{instance="1", scope="echo"}', values: 1x20}
    alert_rule_test:
      - alertname: ActiveGroupsNoHealthyGroup
        eval_time: 3m
        exp_alerts:
          - {exp_labels: {severity: critical, scope: echo}, exp_annotations: {summary: No group of echo is healthy}}
      - alertname: ActiveGroupsPeerOutOfSight
        eval_time: 3m
        exp_alerts:
          - {exp_labels: {severity: warning, cluster: b}, exp_annotations: {summary: A name server cannot watch b}}
      - alertname: ActiveGroupsServersDisagree
        eval_time: 3m
        exp_alerts:
          - {exp_labels: {severity: warning, scope: echo}, exp_annotations: {summary: Name servers disagree on echo}}
          - {exp_labels: {severity: warning, scope: shop}, exp_annotations: {summary: Name servers disagree on shop}}
      - alertname: ActiveGroupsOperatorNotConverging
        eval_time: 8m
        exp_alerts:
          - {exp_labels: {severity: warning, host: echo}, exp_annotations: {summary: An operator has not read the active groups of echo}}
      - alertname: ActiveGroupsTokenExpiring
        eval_time: 11m
        exp_alerts:
          - {exp_labels: {severity: warning, cluster: b}, exp_annotations: {summary: The token for b expires within a week}}
      - alertname: ActiveGroupsDrainNotObeyed
        eval_time: 2m
        exp_alerts:
          - {exp_labels: {severity: critical, scope: echo}, exp_annotations: {summary: A drained group still serves echo}}
