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
      - {series: 'coredns_activegroups_server_info{instance="1", cluster="a"}', values: 1x20}
      - {series: 'up{job="kuadrant-coredns-metrics", instance="1"}', values: 1x5 0x2 1x12}
      - {series: 'up{job="another", instance="9"}', values: 0x20}
      - {series: 'coredns_activegroups_at_risk{instance="1", host="echo", cluster="b", risk="one-cluster"}', values: 1x2 stale}
      - {series: 'coredns_activegroups_at_risk{instance="1", host="db", cluster="b", risk="standby"}', values: 1x2 stale}
      - {series: 'coredns_activegroups_ungrouped_records{instance="1", cluster="b"}', values: 1x2 stale}
      - {series: 'coredns_activegroups_objective_missed_hosts{instance="1"}', values: 0x20}
      - {series: 'coredns_activegroups_room_used_ratio{instance="1"}', values: 0.8x20}
      - {series: 'coredns_activegroups_problems{instance="1", kind="unknown-group"}', values: 1x9 0x10}
      - {series: 'coredns_activegroups_problems{instance="1", kind="only-from-outside"}', values: 1x20}
      - {series: 'coredns_activegroups_state_age_seconds{instance="1"}', values: 4x20}
      - {series: 'coredns_activegroups_state_in_use{instance="1", cluster="a"}', values: 1x2 0x17}
      - {series: 'coredns_infobloxdtc_failures{instance="1", installation="prod"}', values: 1x2 0x17}
      - {series: 'coredns_infobloxdtc_mode_info{instance="1", installation="prod", mode="dry-run"}', values: 1x20}
      - {series: 'coredns_infobloxdtc_pending_change{instance="1", installation="prod", scope="echo", server="b", action="disable"}', values: 1x20}
    alert_rule_test:
      - {alertname: ActiveGroupsTokenExpiring, eval_time: 20m, exp_alerts: []}
      - {alertname: ActiveGroupsServersDisagree, eval_time: 15m, exp_alerts: []}
      - {alertname: ActiveGroupsTypingSlip, eval_time: 20m, exp_alerts: []}
      - {alertname: ActiveGroupsShortOfRoom, eval_time: 20m, exp_alerts: []}
      - {alertname: ActiveGroupsOperatorHasNoGroup, eval_time: 20m, exp_alerts: []}
      - {alertname: ActiveGroupsInfobloxAwaitingApproval, eval_time: 20m, exp_alerts: []}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[20m])', eval_time: 20m, exp_samples: []}

  - name: single scopes, peers and tokens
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
      - {series: 'coredns_activegroups_group_active{instance="1", scope="echo", group="b"}', values: 0x20}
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
          - {exp_labels: {severity: warning, cluster: b}, exp_annotations: {summary: The token for b expires soon}}
      - alertname: ActiveGroupsDrainNotObeyed
        eval_time: 2m
        exp_alerts:
          - {exp_labels: {severity: critical, scope: echo}, exp_annotations: {summary: A drained group still serves echo}}

  - name: tokens are judged by the lifetime that they were granted
    interval: 1m
    input_series:
      - {series: 'coredns_activegroups_token_expiry_seconds{instance="1", cluster="day-due"}', values: 57600-60x20}
      - {series: 'coredns_activegroups_token_lifetime_seconds{instance="1", cluster="day-due"}', values: 86400x20}
      - {series: 'coredns_activegroups_peer_info{instance="1", cluster="day-due", source="secret"}', values: 1x20}
      - {series: 'coredns_activegroups_token_expiry_seconds{instance="1", cluster="day-overdue"}', values: 28980-60x20}
      - {series: 'coredns_activegroups_token_lifetime_seconds{instance="1", cluster="day-overdue"}', values: 86400x20}
      - {series: 'coredns_activegroups_peer_info{instance="1", cluster="day-overdue", source="secret"}', values: 1x20}
      - {series: 'coredns_activegroups_token_expiry_seconds{instance="1", cluster="month-due"}', values: 691200x20}
      - {series: 'coredns_activegroups_token_lifetime_seconds{instance="1", cluster="month-due"}', values: 2592000x20}
      - {series: 'coredns_activegroups_peer_info{instance="1", cluster="month-due", source="secret"}', values: 1x20}
      - {series: 'coredns_activegroups_token_expiry_seconds{instance="1", cluster="month-overdue"}', values: 518400x20}
      - {series: 'coredns_activegroups_token_lifetime_seconds{instance="1", cluster="month-overdue"}', values: 2592000x20}
      - {series: 'coredns_activegroups_peer_info{instance="1", cluster="month-overdue", source="secret"}', values: 1x20}
      - {series: 'coredns_activegroups_token_expiry_seconds{instance="1", cluster="expired"}', values: -60x20}
      - {series: 'coredns_activegroups_token_lifetime_seconds{instance="1", cluster="expired"}', values: 86400x20}
      - {series: 'coredns_activegroups_peer_info{instance="1", cluster="expired", source="secret"}', values: 1x20}
      - {series: 'coredns_activegroups_token_expiry_seconds{instance="1", cluster="local"}', values: 600x20}
      - {series: 'coredns_activegroups_token_lifetime_seconds{instance="1", cluster="local"}', values: 3600x20}
    alert_rule_test:
      - alertname: ActiveGroupsTokenExpiring
        eval_time: 12m
        exp_alerts:
          - {exp_labels: {severity: warning, cluster: expired}, exp_annotations: {summary: The token for expired expires soon}}
          - {exp_labels: {severity: warning, cluster: month-overdue}, exp_annotations: {summary: The token for month-overdue expires soon}}
      - alertname: ActiveGroupsTokenExpiring
        eval_time: 15m
        exp_alerts:
          - {exp_labels: {severity: warning, cluster: day-overdue}, exp_annotations: {summary: The token for day-overdue expires soon}}
          - {exp_labels: {severity: warning, cluster: expired}, exp_annotations: {summary: The token for expired expires soon}}
          - {exp_labels: {severity: warning, cluster: month-overdue}, exp_annotations: {summary: The token for month-overdue expires soon}}

  - name: a cluster fails
    interval: 1m
    input_series:
      - {series: 'coredns_activegroups_server_info{instance="1", cluster="a"}', values: 1x30}
      - {series: 'coredns_activegroups_server_info{instance="2", cluster="b"}', values: 1x2 stale}
      - {series: 'up{job="kuadrant-coredns-metrics", instance="2"}', values: 1x2 0x27}
      - {series: 'coredns_activegroups_cluster_drained{instance="1", cluster="b"}', values: 0x30}
      - {series: 'coredns_activegroups_at_risk{instance="1", host="echo", cluster="b", risk="one-cluster"}', values: 1x30}
      - {series: 'coredns_activegroups_at_risk{instance="3", host="echo", cluster="b", risk="one-cluster"}', values: 1x30}
      - {series: 'coredns_activegroups_at_risk{instance="1", host="db", cluster="b", risk="standby"}', values: 1x30}
      - {series: 'coredns_activegroups_latch_waiting{instance="1", scope="shop", group="b", cause="failure"}', values: 1x30}
      - {series: 'coredns_activegroups_state_in_use{instance="1", cluster="b"}', values: 1x30}
      - {series: 'coredns_activegroups_state_age_seconds{instance="1"}', values: 0+60x30}
      - {series: 'coredns_activegroups_state_in_use{instance="3", cluster="b"}', values: 0x30}
      - {series: 'coredns_infobloxdtc_failures{instance="1", installation="prod"}', values: 2x30}
      - {series: 'coredns_infobloxdtc_mode_info{instance="1", installation="prod", mode="approve"}', values: 1x30}
      - {series: 'coredns_infobloxdtc_pending_change{instance="1", installation="prod", scope="echo", server="b", action="disable"}', values: 1x30}
      - {series: 'coredns_activegroups_group_reason{instance="1", scope="echo", group="b", state="out-of-sight"}', values: 1x30}
    alert_rule_test:
      - alertname: ActiveGroupsNameServerDown
        eval_time: 9m
        exp_alerts:
          - exp_labels: {severity: warning, job: kuadrant-coredns-metrics, instance: "2"}
            exp_annotations: {summary: 'The name server at 2 is down'}
      - alertname: ActiveGroupsNameServerAbsent
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: critical, cluster: b}
            exp_annotations: {summary: 'No name server runs in b'}
      - alertname: ActiveGroupsOnOneCluster
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: b}
            exp_annotations: {summary: '1 host(s) failed in b, and have one cluster left'}
      - alertname: ActiveGroupsOnStandby
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: b}
            exp_annotations: {summary: '1 host(s) failed in b, and run on their standby'}
      - alertname: ActiveGroupsLatchWaiting
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, group: b}
            exp_annotations: {summary: 'b has recovered, and waits for a promotion in 1 scope(s)'}
      - alertname: ActiveGroupsRunningFromStoredState
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: b}
            exp_annotations: {summary: 'A name server answers from stored objects of b'}
      - alertname: ActiveGroupsStoredStateStale
        eval_time: 17m
        exp_alerts:
          - exp_labels: {severity: warning, instance: "1"}
            exp_annotations: {summary: 'The stored state of 1 is not being kept current'}
          - exp_labels: {severity: warning, instance: "3"}
            exp_annotations: {summary: 'The stored state of 3 is not being kept current'}
      - alertname: ActiveGroupsInfobloxFailing
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, installation: prod}
            exp_annotations: {summary: 'Infoblox installation prod cannot be kept current'}
      - alertname: ActiveGroupsInfobloxAwaitingApproval
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, installation: prod}
            exp_annotations: {summary: 'A failover of 1 scope(s) in Infoblox waits for approval'}

  - name: settings are wrong, and no name server has ever been scraped
    interval: 1m
    input_series:
      - {series: 'coredns_activegroups_ungrouped_records{instance="1", cluster="b"}', values: 400x20}
      - {series: 'coredns_activegroups_objective_missed_hosts{instance="1"}', values: 3x20}
      - {series: 'coredns_activegroups_room_used_ratio{instance="1"}', values: 0.9x20}
      - {series: 'coredns_activegroups_problems{instance="1", kind="unknown-group"}', values: 2x20}
    alert_rule_test:
      - alertname: ActiveGroupsNameServerAbsent
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: 'No name server runs in any cluster'}
      - alertname: ActiveGroupsOperatorHasNoGroup
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: b}
            exp_annotations: {summary: 'The operator in b has no GROUP'}
      - alertname: ActiveGroupsObjectiveMissed
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: '3 host(s) cannot fail over within their objective'}
      - alertname: ActiveGroupsShortOfRoom
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Hosts and their objects ask for 90% of a name server's room"}
      - alertname: ActiveGroupsTypingSlip
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, kind: unknown-group}
            exp_annotations: {summary: '2 setting(s) are probably slips: unknown-group'}

  # b is drained at 3m, loses its API at 10m and its name server at 30m, is back at 60m, and is undrained at 70m.
  - name: a planned drain, from start to end, pages no one
    interval: 1m
    input_series:
      - {series: 'coredns_activegroups_server_info{instance="1", cluster="a"}', values: 1x140}
      - {series: 'coredns_activegroups_server_info{instance="2", cluster="b"}', values: 1x29 stale _x29 1x80}
      - {series: 'up{job="kuadrant-coredns-metrics", instance="2"}', values: 1x29 0x29 1x80}
      - {series: 'coredns_activegroups_cluster_drained{instance="1", cluster="a"}', values: 0x140}
      - {series: 'coredns_activegroups_cluster_drained{instance="1", cluster="b"}', values: 0x2 1x66 0x70}
      - {series: 'coredns_activegroups_group_reason{instance="1", scope="db", group="b", state="drained"}', values: _x3 1x66 stale}
      - {series: 'coredns_activegroups_group_active{instance="1", scope="solo", group="b"}', values: 1x140}
      - {series: 'coredns_activegroups_drain_ignored{instance="1", scope="solo"}', values: _x3 1x66 stale}
      - {series: 'coredns_activegroups_cluster_in_sight{instance="1", cluster="b"}', values: 1x9 0x49 1x80}
      - {series: 'coredns_activegroups_cluster_in_sight{instance="2", cluster="a"}', values: 1x9 0x19 stale}
      - {series: 'coredns_activegroups_operator_lag_seconds{instance="1", host="db"}', values: _x10 0+60x49 stale}
      - {series: 'coredns_activegroups_objective_missed_hosts{instance="1"}', values: 0x29 1x29 0x80}
      - {series: 'coredns_activegroups_state_in_use{instance="1", cluster="b"}', values: 0x9 1x49 0x80}
      - {series: 'coredns_activegroups_state_age_seconds{instance="1"}', values: 4x140}
      - {series: 'coredns_activegroups_state_age_seconds{instance="2"}', values: 4x9 60+60x19 stale}
      - {series: 'coredns_infobloxdtc_failures{instance="2", installation="prod"}', values: 0x9 1x19 stale}
      - {series: 'coredns_infobloxdtc_mode_info{instance="1", installation="prod", mode="approve"}', values: 1x140}
      - {series: 'coredns_infobloxdtc_pending_change{instance="1", installation="prod", scope="db", server="b", action="disable"}', values: _x3 1x19 stale}
      - {series: 'coredns_activegroups_latch_waiting{instance="1", scope="db", group="b", cause="planned"}', values: _x70 1x70}
    alert_rule_test:
      - {alertname: ActiveGroupsStoredStateStale, eval_time: 29m, exp_alerts: []}
      - {alertname: ActiveGroupsInfobloxFailing, eval_time: 29m, exp_alerts: []}
      - {alertname: ActiveGroupsNameServerDown, eval_time: 55m, exp_alerts: []}
      - {alertname: ActiveGroupsNameServerAbsent, eval_time: 55m, exp_alerts: []}
      - {alertname: ActiveGroupsNoHealthyGroup, eval_time: 55m, exp_alerts: []}
      - {alertname: ActiveGroupsOnStandby, eval_time: 55m, exp_alerts: []}
      - {alertname: ActiveGroupsOnOneCluster, eval_time: 55m, exp_alerts: []}
      - {alertname: ActiveGroupsPeerOutOfSight, eval_time: 55m, exp_alerts: []}
      - {alertname: ActiveGroupsOperatorNotConverging, eval_time: 55m, exp_alerts: []}
      - {alertname: ActiveGroupsDrainNotObeyed, eval_time: 55m, exp_alerts: []}
      - {alertname: ActiveGroupsDrainForgotten, eval_time: 55m, exp_alerts: []}
      - {alertname: ActiveGroupsObjectiveMissed, eval_time: 55m, exp_alerts: []}
      - {alertname: ActiveGroupsRunningFromStoredState, eval_time: 55m, exp_alerts: []}
      - alertname: ActiveGroupsInfobloxAwaitingApproval
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: info, installation: prod}
            exp_annotations: {summary: 'A change to 1 scope(s) in Infoblox waits for approval'}
      - {alertname: ActiveGroupsLatchWaiting, eval_time: 100m, exp_alerts: []}
      - alertname: ActiveGroupsLatchWaiting
        eval_time: 135m
        exp_alerts:
          - exp_labels: {severity: info, group: b}
            exp_annotations: {summary: 'After planned work, b waits for a promotion in 1 scope(s)'}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing", severity!="info"}[140m])', eval_time: 140m, exp_samples: []}

  - name: the drained cluster's own Prometheus stays quiet when its name servers stop, and a new pod does not start
    interval: 1m
    input_series:
      - {series: 'coredns_activegroups_server_info{instance="2", cluster="b"}', values: 1x5 stale}
      - {series: 'coredns_activegroups_cluster_drained{instance="2", cluster="b"}', values: 0 1x4 stale}
      - {series: 'up{job="kuadrant-coredns-metrics", instance="2"}', values: 1x5 stale}
      - {series: 'up{job="kuadrant-coredns-metrics", instance="3"}', values: _x10 0x50}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[60m])', eval_time: 60m, exp_samples: []}

  - name: an outage during a drain pages
    interval: 1m
    input_series:
      - {series: 'coredns_activegroups_server_info{instance="1", cluster="a"}', values: 1x9 stale}
      - {series: 'coredns_activegroups_cluster_drained{instance="1", cluster="a"}', values: 0x9 stale}
      - {series: 'coredns_activegroups_cluster_drained{instance="1", cluster="b"}', values: 1x9 stale}
      - {series: 'coredns_activegroups_group_reason{instance="1", scope="db", group="a", state="last-resort"}', values: _x3 1x6 stale}
      - {series: 'coredns_activegroups_group_active{instance="1", scope="echo", group="a"}', values: 0x9 stale}
      - {series: 'coredns_activegroups_group_active{instance="1", scope="echo", group="b"}', values: 1x9 stale}
      - {series: 'coredns_activegroups_drain_ignored{instance="1", scope="echo"}', values: _x3 1x6 stale}
    alert_rule_test:
      - alertname: ActiveGroupsNoHealthyGroup
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, scope: db}
            exp_annotations: {summary: 'No group of db is healthy'}
      - alertname: ActiveGroupsDrainNotObeyed
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, scope: echo}
            exp_annotations: {summary: 'A drained group still serves echo'}
      - alertname: ActiveGroupsNameServerAbsent
        eval_time: 14m
        exp_alerts:
          - exp_labels: {severity: critical, cluster: a}
            exp_annotations: {summary: 'No name server runs in a'}

  - name: a drain with no end is noticed after a day
    interval: 5m
    input_series:
      - {series: 'coredns_activegroups_group_reason{instance="1", scope="db", group="b", state="drained"}', values: 1x300}
      - {series: 'coredns_activegroups_group_reason{instance="1", scope="db", group="c", state="drained"}', values: 1x300}
      - {series: 'coredns_activegroups_drain_end_timestamp_seconds{instance="1", cluster="a", drain="timed", group="c"}', values: 200000x300}
    alert_rule_test:
      - {alertname: ActiveGroupsDrainForgotten, eval_time: 23h, exp_alerts: []}
      - alertname: ActiveGroupsDrainForgotten
        eval_time: 24h10m
        exp_alerts:
          - exp_labels: {severity: info, group: b}
            exp_annotations: {summary: 'b has been drained for a day, with no end set'}

  - name: a latch by a failure pages at once, names its hosts, and ends with a promotion
    interval: 15s
    input_series:
      - {series: 'coredns_activegroups_failed_over{instance="1", host="db"}', values: _x6 1x10 stale}
      - {series: 'coredns_activegroups_failed_over{instance="2", host="db"}', values: _x6 1x10 stale}
      - {series: 'coredns_activegroups_failed_over{instance="1", host="db1"}', values: _x10 1x6 stale}
      - {series: 'coredns_activegroups_failed_over{instance="1", host="db2"}', values: _x10 1x6 stale}
      - {series: 'coredns_activegroups_failed_over{instance="1", host="db3"}', values: _x10 1x6 stale}
      - {series: 'coredns_activegroups_failed_over{instance="1", host="db4"}', values: _x10 1x6 stale}
      - {series: 'coredns_activegroups_failed_over{instance="1", host="db5"}', values: _x10 1x6 stale}
    alert_rule_test:
      - {alertname: ActiveGroupsFailedOver, eval_time: 1m, exp_alerts: []}
      - alertname: ActiveGroupsFailedOver
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, host: db}
            exp_annotations: {summary: 'db has failed over, and stays there until a promotion'}
      - alertname: ActiveGroupsFailedOver
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, host: many}
            exp_annotations: {summary: '6 hosts with manual failback have failed over: db, db1, db2, db3, db4, db5'}
      - {alertname: ActiveGroupsFailedOver, eval_time: 5m, exp_alerts: []}

  - name: a host that waits for a person pages at once, and one fenced server of two does not
    interval: 15s
    input_series:
      - {series: 'coredns_activegroups_server_info{instance="1", cluster="a"}', values: 1x20}
      - {series: 'coredns_activegroups_server_info{instance="2", cluster="b"}', values: 1x20}
      - {series: 'coredns_activegroups_fenced{instance="1", host="shop"}', values: 1x20}
      - {series: 'coredns_activegroups_fenced{instance="2", host="shop"}', values: _x12 1x8}
      - {series: 'coredns_activegroups_awaits_person{instance="2", host="db", group="b"}', values: _x6 1x14}
      - {series: 'coredns_activegroups_voter_able{instance="1", cluster="hub"}', values: 1x20}
      - {series: 'coredns_activegroups_voter_able{instance="2", cluster="hub"}', values: 0x20}
      - {series: 'coredns_activegroups_voter_able{instance="2", cluster="a"}', values: 0x3 1x16}
    alert_rule_test:
      - {alertname: ActiveGroupsNeedsPerson, eval_time: 1m, exp_alerts: []}
      - {alertname: ActiveGroupsVoterLost, eval_time: 1m, exp_alerts: []}
      - alertname: ActiveGroupsNeedsPerson
        eval_time: 2m
        exp_alerts:
          - &db
            exp_labels: {severity: critical, host: db}
            exp_annotations: {summary: 'db waits for a person: `kubectl activegroups status db` has the command'}
      - alertname: ActiveGroupsNeedsPerson
        eval_time: 4m
        exp_alerts:
          - *db
          - exp_labels: {severity: critical, host: shop}
            exp_annotations: {summary: 'shop waits for a person: `kubectl activegroups status shop` has the command'}
      - alertname: ActiveGroupsVoterLost
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: hub}
            exp_annotations: {summary: 'The voter hub is lost, so the next failure may need a person'}
