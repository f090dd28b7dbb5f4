# Each alert has an entry of its name in docs/monitoring.md. Only `critical` is meant to page.
#
# An alert on single scopes or hosts has a twin of the same name for more than five. The twin comes first and fires
# sooner, and the single ones then stay quiet.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: activegroups
  namespace: kuadrant-coredns
spec:
  groups:
    - name: activegroups
      # With a scrape every 15 s, an alert that has no `for` fires within a minute.
      interval: 30s
      rules:
        # What is drained. It is remembered for a day, because stopping a cluster may stop all the servers that report it.
        - record: activegroups:cluster_drained:reported
          expr: max by (cluster) (coredns_activegroups_cluster_drained)
        - record: activegroups:drained_clusters
          expr: last_over_time(activegroups:cluster_drained:reported[1d]) == 1
        - record: activegroups:drained_servers
          expr: |
            max by (instance) (
              last_over_time(coredns_activegroups_server_info[1d]) and on (cluster) activegroups:drained_clusters
            )
        - record: activegroups:servers
          expr: count by (cluster) (coredns_activegroups_server_info)
        - record: activegroups:clusters_that_need_servers
          expr: last_over_time(activegroups:servers[1d]) unless on (cluster) activegroups:drained_clusters

        - alert: ActiveGroupsNameServerDown
          # A pod that has never answered has no known cluster. It is excused if every cluster that is scraped is drained.
          expr: |
            up{job="kuadrant-coredns-metrics"} == 0
            unless on (instance) activegroups:drained_servers
            unless on () (activegroups:drained_servers unless on () activegroups:clusters_that_need_servers)
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: "The name server at {{ $labels.instance }} is down"
        - alert: ActiveGroupsNameServerAbsent
          expr: |
            (activegroups:clusters_that_need_servers unless on (cluster) activegroups:servers)
            or absent_over_time(activegroups:servers[1d])
          for: 3m
          labels: {severity: critical}
          annotations:
            summary: 'No name server runs in {{ or $labels.cluster "any cluster" }}'

        - record: activegroups:scopes_with_no_healthy_group
          expr: max by (scope) (coredns_activegroups_group_reason{state="last-resort"})
        - alert: ActiveGroupsNoHealthyGroup
          expr: count(activegroups:scopes_with_no_healthy_group) > 5
          for: 1m
          labels: {severity: critical, scope: many}
          annotations:
            summary: "No group of {{ $value }} scopes is healthy"
        - alert: ActiveGroupsNoHealthyGroup
          expr: |
            activegroups:scopes_with_no_healthy_group
            unless on () ALERTS{alertname="ActiveGroupsNoHealthyGroup", scope="many", alertstate="firing"}
          for: 2m
          labels: {severity: critical}
          annotations:
            summary: "No group of {{ $labels.scope }} is healthy"

        - record: activegroups:hosts_that_need_a_person
          # While any name server still answers, resolvers find it, and the fence is doing its job.
          expr: |
            max by (host) (coredns_activegroups_awaits_person)
            or (count by (host) (coredns_activegroups_fenced) >= scalar(count(coredns_activegroups_server_info)))
        - alert: ActiveGroupsNeedsPerson
          expr: count(activegroups:hosts_that_need_a_person) > 5
          labels: {severity: critical, host: many}
          annotations:
            summary: "{{ $value }} hosts wait for a person: `kubectl activegroups status` has the commands"
        - alert: ActiveGroupsNeedsPerson
          expr: |
            activegroups:hosts_that_need_a_person
            unless on () ALERTS{alertname="ActiveGroupsNeedsPerson", host="many", alertstate="firing"}
          labels: {severity: critical}
          annotations:
            summary: "{{ $labels.host }} waits for a person: `kubectl activegroups status {{ $labels.host }}` has the command"
        - record: activegroups:hosts_that_failed_over
          expr: max by (host) (coredns_activegroups_failed_over)
        - alert: ActiveGroupsFailedOver
          expr: count(activegroups:hosts_that_failed_over) > 5
          labels: {severity: critical, host: many}
          annotations:
            summary: >-
              {{ $value }} hosts with manual failback have failed over:
              {{ range $i, $found := query "activegroups:hosts_that_failed_over" | sortByLabel "host" }}
              {{- if lt $i 20 }}{{ if $i }}, {{ end }}{{ $found.Labels.host }}{{ else if eq $i 20 }}, and more{{ end }}{{ end }}
        - alert: ActiveGroupsFailedOver
          expr: |
            activegroups:hosts_that_failed_over
            unless on () ALERTS{alertname="ActiveGroupsFailedOver", host="many", alertstate="firing"}
          labels: {severity: critical}
          annotations:
            summary: "{{ $labels.host }} has failed over, and stays there until a promotion"
        - alert: ActiveGroupsVoterLost
          expr: |
            min by (cluster) (coredns_activegroups_voter_able unless on (instance) activegroups:drained_servers) == 0
            unless on (cluster) activegroups:drained_clusters
          for: 2m
          labels: {severity: warning}
          annotations:
            summary: "The voter {{ $labels.cluster }} is lost, so the next failure may need a person"

        - alert: ActiveGroupsOnStandby
          expr: count by (cluster) (max by (cluster, host) (coredns_activegroups_at_risk{risk="standby"}))
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: "{{ $value }} host(s) failed in {{ $labels.cluster }}, and run on their standby"
        - alert: ActiveGroupsOnOneCluster
          expr: count by (cluster) (max by (cluster, host) (coredns_activegroups_at_risk{risk="one-cluster"}))
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: "{{ $value }} host(s) failed in {{ $labels.cluster }}, and have one cluster left"
        - alert: ActiveGroupsLatchWaiting
          expr: count by (group) (max by (group, scope) (coredns_activegroups_latch_waiting{cause="failure"}))
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: "{{ $labels.group }} has recovered, and waits for a promotion in {{ $value }} scope(s)"
        - alert: ActiveGroupsLatchWaiting
          expr: count by (group) (max by (group, scope) (coredns_activegroups_latch_waiting{cause="planned"}))
          for: 1h
          labels: {severity: info}
          annotations:
            summary: "After planned work, {{ $labels.group }} waits for a promotion in {{ $value }} scope(s)"

        - alert: ActiveGroupsPeerOutOfSight
          expr: |
            min by (cluster) (coredns_activegroups_cluster_in_sight unless on (instance) activegroups:drained_servers) == 0
            unless on (cluster) activegroups:drained_clusters
          for: 2m
          labels: {severity: warning}
          annotations:
            summary: "A name server cannot watch {{ $labels.cluster }}"

        - record: activegroups:disputed_scopes
          # A server that has the scope, but does not know the group at all, also disagrees.
          expr: |
            count by (scope) (
              (sum by (scope, group) (coredns_activegroups_group_active) > 0)
              < on (scope) group_left
              count by (scope) (count without (group) (coredns_activegroups_group_active))
            )
        - alert: ActiveGroupsServersDisagree
          expr: count(activegroups:disputed_scopes) > 5
          for: 1m
          labels: {severity: warning, scope: many}
          annotations:
            summary: "Name servers disagree on {{ $value }} scopes"
        - alert: ActiveGroupsServersDisagree
          expr: |
            activegroups:disputed_scopes
            unless on () ALERTS{alertname="ActiveGroupsServersDisagree", scope="many", alertstate="firing"}
          for: 2m
          labels: {severity: warning}
          annotations:
            summary: "Name servers disagree on {{ $labels.scope }}"

        - record: activegroups:lagging_hosts
          # A stopped primary's operator lags on the records of every cluster.
          expr: max by (host) (coredns_activegroups_operator_lag_seconds) > 300 unless on () activegroups:drained_clusters
        - alert: ActiveGroupsOperatorNotConverging
          expr: count(activegroups:lagging_hosts) > 5
          for: 30s
          labels: {severity: warning, host: many}
          annotations:
            summary: "An operator has not read the active groups of {{ $value }} hosts"
        - alert: ActiveGroupsOperatorNotConverging
          expr: |
            activegroups:lagging_hosts
            unless on () ALERTS{alertname="ActiveGroupsOperatorNotConverging", host="many", alertstate="firing"}
          for: 1m
          labels: {severity: warning}
          annotations:
            summary: "An operator has not read the active groups of {{ $labels.host }}"
        - alert: ActiveGroupsOperatorHasNoGroup
          expr: max by (cluster) (coredns_activegroups_ungrouped_records)
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: "The operator in {{ $labels.cluster }} has no GROUP"

        - alert: ActiveGroupsTokenExpiring
          # The pod's own token is short-lived, and the kubelet renews it.
          # The notice is a week, or a third of the token's lifetime if that is known and shorter.
          expr: |
            min by (cluster) (
              coredns_activegroups_token_expiry_seconds and ignoring (source) coredns_activegroups_peer_info
              unless coredns_activegroups_token_expiry_seconds >= coredns_activegroups_token_lifetime_seconds / 3
            ) < 7 * 24 * 3600
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: "The token for {{ $labels.cluster }} expires soon"

        - record: activegroups:scopes_against_a_drain
          # A scope with one group had nowhere to go, so nothing has failed.
          expr: |
            max by (scope) (
              coredns_activegroups_drain_ignored and count without (group) (coredns_activegroups_group_active) > 1
            )
        - alert: ActiveGroupsDrainNotObeyed
          expr: count(activegroups:scopes_against_a_drain) > 5
          for: 30s
          labels: {severity: critical, scope: many}
          annotations:
            summary: "A drained group still serves {{ $value }} scopes"
        - alert: ActiveGroupsDrainNotObeyed
          expr: |
            activegroups:scopes_against_a_drain
            unless on () ALERTS{alertname="ActiveGroupsDrainNotObeyed", scope="many", alertstate="firing"}
          for: 1m
          labels: {severity: critical}
          annotations:
            summary: "A drained group still serves {{ $labels.scope }}"
        - record: activegroups:drained_scopes
          expr: count by (group) (max by (group, scope) (coredns_activegroups_group_reason{state="drained"}))
        - alert: ActiveGroupsDrainForgotten
          # The range keeps a restart of the name servers from starting the day again.
          expr: |
            last_over_time(activegroups:drained_scopes[10m])
            unless on (group) (max by (group) (coredns_activegroups_drain_end_timestamp_seconds) < +Inf)
          for: 1d
          labels: {severity: info}
          annotations:
            summary: "{{ $labels.group }} has been drained for a day, with no end set"

        - alert: ActiveGroupsObjectiveMissed
          # A stopped cluster has no name server to check its hosts in time.
          expr: max(coredns_activegroups_objective_missed_hosts) > 0 unless on () activegroups:drained_clusters
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: "{{ $value }} host(s) cannot fail over within their objective"
        - alert: ActiveGroupsShortOfRoom
          expr: max(coredns_activegroups_room_used_ratio) > 0.85
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: "Hosts and their objects ask for {{ $value | humanizePercentage }} of a name server's room"
        - alert: ActiveGroupsTypingSlip
          expr: |
            max by (kind) (coredns_activegroups_problems{
              kind=~"unknown-group|unknown-host|priority-conflict|policy-differs|bad-annotation"
            }) > 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: "{{ $value }} setting(s) are probably slips: {{ $labels.kind }}"

        - alert: ActiveGroupsStoredStateStale
          # A server that has never managed to write the file reports no age.
          expr: |
            (
              max by (instance) (coredns_activegroups_state_age_seconds) > 300
              or (max by (instance) (coredns_activegroups_state_in_use) unless on (instance) coredns_activegroups_state_age_seconds)
            )
            unless on (instance) activegroups:drained_servers
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: "The stored state of {{ $labels.instance }} is not being kept current"
        - alert: ActiveGroupsRunningFromStoredState
          expr: |
            max by (cluster) (coredns_activegroups_state_in_use unless on (instance) activegroups:drained_servers) == 1
            unless on (cluster) activegroups:drained_clusters
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: "A name server answers from stored objects of {{ $labels.cluster }}"

        - alert: ActiveGroupsInfobloxFailing
          expr: max by (installation) (coredns_infobloxdtc_failures unless on (instance) activegroups:drained_servers) > 0
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: "Infoblox installation {{ $labels.installation }} cannot be kept current"
        - record: activegroups:scopes_awaiting_approval
          expr: |
            max by (installation, scope) (
              coredns_infobloxdtc_pending_change
              and on (instance, installation) coredns_infobloxdtc_mode_info{mode="approve"}
            )
        - alert: ActiveGroupsInfobloxAwaitingApproval
          expr: |
            count by (installation) (
              activegroups:scopes_awaiting_approval
              and on (scope) coredns_activegroups_group_reason{state=~"unhealthy|out-of-sight"}
            )
          for: 1m
          labels: {severity: critical}
          annotations:
            summary: "A failover of {{ $value }} scope(s) in Infoblox waits for approval"
        - alert: ActiveGroupsInfobloxAwaitingApproval
          expr: |
            count by (installation) (
              activegroups:scopes_awaiting_approval
              unless on (scope) coredns_activegroups_group_reason{state=~"unhealthy|out-of-sight"}
            )
          for: 15m
          labels: {severity: info}
          annotations:
            summary: "A change to {{ $value }} scope(s) in Infoblox waits for approval"
