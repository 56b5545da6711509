# promtool test rules tidemark.rules.test.yml
rule_files: [tidemark.rules.yml]
evaluation_interval: 1m

tests:
  - name: A service that is down pages its team once, from two processes, and through a failed read
    interval: 1m
    input_series:
      - {series: 'tidemark_cluster_info{cluster="east", url="https://tidemark.example.com/c/east/"}', values: 1x30}
      - {series: 'tidemark_consumergroup_owner{instance="a", cluster="east", consumergroup="a&b c", team="pay", runbook="https://wiki.example.com/b"}', values: 1x30}
      - {series: 'tidemark_consumergroup_owner{instance="b", cluster="east", consumergroup="a&b c", team="pay", runbook="https://wiki.example.com/b"}', values: 1x30}
      - {series: 'tidemark_consumergroup_abandoned{instance="a", cluster="east", consumergroup="a&b c"}', values: 0x30}
      - {series: 'tidemark_consumergroup_ignored{instance="a", cluster="east", consumergroup="a&b c"}', values: 0x30}
      - {series: 'tidemark_consumergroup_status{instance="a", cluster="east", consumergroup="a&b c", status="down"}', values: _ _ 1 1 stale _ _ 1 1 stale}
      - {series: 'tidemark_consumergroup_status{instance="b", cluster="east", consumergroup="a&b c", status="down"}', values: _ _ 1 1 stale}
    alert_rule_test:
      - {eval_time: 1m, alertname: TidemarkGroupDown}
      - eval_time: 2m
        alertname: TidemarkGroupDown
        exp_alerts: &down
          - exp_labels: {cluster: east, consumergroup: a&b c, team: pay, runbook: "https://wiki.example.com/b", severity: critical}
            exp_annotations:
              summary: a&b c on east was running and is gone, with records waiting.
              runbook_url: https://wiki.example.com/b
              group_url: https://tidemark.example.com/c/east/group?name=a%26b+c
      - {eval_time: 6m, alertname: TidemarkGroupDown, exp_alerts: *down}
      - {eval_time: 15m, alertname: TidemarkGroupDown}

  - name: Abandoned, ignored and stopped groups raise no alarm, but their namesake on another cluster does
    interval: 1m
    input_series:
      - {series: 'tidemark_consumergroup_owner{cluster="east", consumergroup="old"}', values: 1x30}
      - {series: 'tidemark_consumergroup_abandoned{cluster="east", consumergroup="old"}', values: 1x30}
      - {series: 'tidemark_consumergroup_status{cluster="east", consumergroup="old", status="losing-data"}', values: 1x30}
      - {series: 'tidemark_consumergroup_retention_seconds{cluster="east", consumergroup="old"}', values: 0x30}
      - {series: 'tidemark_consumergroup_owner{cluster="east", consumergroup="scratch"}', values: 1x30}
      - {series: 'tidemark_consumergroup_ignored{cluster="east", consumergroup="scratch"}', values: 1x30}
      - {series: 'tidemark_consumergroup_status{cluster="east", consumergroup="scratch", status="down"}', values: 1x30}
      - {series: 'tidemark_consumergroup_owner{cluster="east", consumergroup="nightly"}', values: 1x30}
      - {series: 'tidemark_consumergroup_status{cluster="east", consumergroup="nightly", status="stopped"}', values: 1x30}
      - {series: 'tidemark_consumergroup_owner{cluster="west", consumergroup="old"}', values: 1x30}
      - {series: 'tidemark_consumergroup_status{cluster="west", consumergroup="old", status="losing-data"}', values: 1x30}
    promql_expr_test:
      - eval_time: 20m
        expr: count by (alertname, cluster, consumergroup) (ALERTS{consumergroup!=""})
        exp_samples:
          - {labels: '{alertname="TidemarkGroupLosingData", cluster="west", consumergroup="old"}', value: 1}

  - name: A stall pages at once, and falling behind warns after ten minutes, with no owner
    interval: 1m
    input_series:
      - {series: 'tidemark_consumergroup_owner{cluster="east", consumergroup="stuck"}', values: 1x30}
      - {series: 'tidemark_consumergroup_status{cluster="east", consumergroup="stuck", status="stalled"}', values: 1x30}
      - {series: 'tidemark_consumergroup_owner{cluster="east", consumergroup="slow"}', values: 1x30}
      - {series: 'tidemark_consumergroup_status{cluster="east", consumergroup="slow", status="falling-behind"}', values: 1x30}
    alert_rule_test:
      - eval_time: 0m
        alertname: TidemarkGroupStalled
        exp_alerts:
          - exp_labels: {cluster: east, consumergroup: stuck, severity: critical}
            exp_annotations: {summary: "stuck on east is running, but a commit stands still with records waiting.", runbook_url: "", group_url: ""}
      - {eval_time: 9m, alertname: TidemarkGroupFallingBehind}
      - eval_time: 10m
        alertname: TidemarkGroupFallingBehind
        exp_alerts:
          - exp_labels: {cluster: east, consumergroup: slow, severity: warning}
            exp_annotations: {summary: slow on east reads more slowly than records arrive., runbook_url: "", group_url: ""}

  - name: Retention warns of a group that is far behind, and not of one that keeps up with a short-lived topic
    interval: 1m
    input_series:
      - {series: 'tidemark_consumergroup_owner{cluster="east", consumergroup="late", team="pay"}', values: 1x30}
      - {series: 'tidemark_consumergroup_retention_seconds{cluster="east", consumergroup="late"}', values: 21900-60x30}
      - {series: 'tidemark_consumergroup_lag_seconds{cluster="east", consumergroup="late"}', values: 582900+60x30}
      - {series: 'tidemark_consumergroup_owner{cluster="east", consumergroup="prompt"}', values: 1x30}
      - {series: 'tidemark_consumergroup_retention_seconds{cluster="east", consumergroup="prompt"}', values: 3595x30}
      - {series: 'tidemark_consumergroup_lag_seconds{cluster="east", consumergroup="prompt"}', values: 5x30}
    alert_rule_test:
      - {eval_time: 10m, alertname: TidemarkGroupNearRetention}
      - eval_time: 15m
        alertname: TidemarkGroupNearRetention
        exp_alerts:
          - exp_labels: {cluster: east, consumergroup: late, team: pay, severity: warning}
            exp_annotations: {summary: Retention may delete records that late on east has not read in 5h 50m 0s., runbook_url: "", group_url: ""}

  - name: Processes that disagree on the owner give one series
    interval: 1m
    input_series:
      - {series: 'tidemark_consumergroup_owner{instance="a", cluster="east", consumergroup="billing", team="pay"}', values: 1x5}
      - {series: 'tidemark_consumergroup_owner{instance="b", cluster="east", consumergroup="billing", team="ledger"}', values: 1x5}
    promql_expr_test:
      - {eval_time: 1m, expr: "count(consumergroup:tidemark_watched:info)", exp_samples: [{labels: "{}", value: 1}]}

  - name: One process that reads and leads is enough
    interval: 1m
    input_series:
      - {series: 'tidemark_kafka_up{instance="a", cluster="east"}', values: 0x30}
      - {series: 'tidemark_kafka_up{instance="b", cluster="east"}', values: 1x9 0x20}
      - {series: 'tidemark_leader{instance="a", cluster="east"}', values: 0x30}
      - {series: 'tidemark_leader{instance="b", cluster="east"}', values: 1x9 0x20}
    promql_expr_test:
      - {eval_time: 12m, expr: 'ALERTS{alertstate="firing"}'}
    alert_rule_test:
      - eval_time: 13m
        alertname: TidemarkCannotReadKafka
        exp_alerts:
          - exp_labels: {cluster: east, severity: critical}
            exp_annotations: {summary: No Tidemark process can read the cluster east.}
      - eval_time: 15m
        alertname: TidemarkHasNoLeader
        exp_alerts:
          - exp_labels: {cluster: east, severity: warning}
            exp_annotations: {summary: "No Tidemark process sends alerts, writes history or runs queued plans for east. Check PostgreSQL."}

  - name: History stalls under a leader that is not scraped, while Kafka is down, and without a leader
    interval: 1m
    input_series:
      - {series: 'tidemark_kafka_up{cluster="east"}', values: 1x30}
      - {series: 'tidemark_leader{cluster="east"}', values: 0x30}
      - {series: 'tidemark_cluster_has_leader{cluster="east"}', values: 1x19 0x10}
      - {series: 'tidemark_history_stalled{cluster="east"}', values: 0x9 1x20}
      - {series: 'tidemark_kafka_up{cluster="west"}', values: 0x30}
      - {series: 'tidemark_cluster_has_leader{cluster="west"}', values: 1x30}
      - {series: 'tidemark_history_stalled{cluster="west"}', values: 1x30}
    alert_rule_test:
      - {eval_time: 14m, alertname: TidemarkHistoryStalled}
      - eval_time: 15m
        alertname: TidemarkHistoryStalled
        exp_alerts:
          - exp_labels: {cluster: east, severity: warning}
            exp_annotations: {summary: Tidemark is not writing the history of east. Its pages give the cause.}
      - {eval_time: 24m, alertname: TidemarkHasNoLeader}
      - {eval_time: 25m, alertname: TidemarkHistoryStalled}
      - eval_time: 25m
        alertname: TidemarkHasNoLeader
        exp_alerts:
          - exp_labels: {cluster: east, severity: warning}
            exp_annotations: {summary: "No Tidemark process sends alerts, writes history or runs queued plans for east. Check PostgreSQL."}

  - name: Tidemark falls behind on the commit log, and then disappears
    interval: 1m
    input_series:
      - {series: 'tidemark_kafka_up{cluster="east"}', values: 1x19 stale}
      - {series: 'tidemark_commit_log_delay_seconds{cluster="east"}', values: 600x19 stale}
    promql_expr_test:
      - {eval_time: 14m, expr: 'ALERTS{alertstate="firing"}'}
      - {eval_time: 22m, expr: 'ALERTS{alertstate="firing"}'}
    alert_rule_test:
      - eval_time: 15m
        alertname: TidemarkBehindOnCommitLog
        exp_alerts:
          - exp_labels: {cluster: east, severity: warning}
            exp_annotations: {summary: "Tidemark is 10m 0s behind on __consumer_offsets of east, so events come late."}
      - eval_time: 23m
        alertname: TidemarkAbsent
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "Prometheus gets no series from Tidemark. It is down, or the token is no longer valid."}
