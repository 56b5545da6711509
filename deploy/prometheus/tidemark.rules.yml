# Alerting rules for Tidemark's series, for Prometheus 2.42 or later. See docs/metrics.md.
# Every Tidemark process reports every group, so each rule merges the processes' series.
groups:
  - name: tidemark-groups
    rules:
      # 1 for each group that may raise an alarm, with its team and runbook.
      # topk picks one owner while the processes disagree, as they do for a moment when it changes.
      - record: consumergroup:tidemark_watched:info
        expr: |
          topk by (cluster, consumergroup) (1, max by (cluster, consumergroup, team, runbook) (tidemark_consumergroup_owner))
            unless on (cluster, consumergroup) tidemark_consumergroup_abandoned == 1
            unless on (cluster, consumergroup) tidemark_consumergroup_ignored == 1

      # These three statuses rest on minutes of evidence, or on a loss that has happened, so they need no "for".
      # keep_firing_for bridges a restart of Tidemark or a failed read, when a status is missing or unknown.
      - alert: TidemarkGroupDown
        expr: |
          consumergroup:tidemark_watched:info
            and on (cluster, consumergroup) tidemark_consumergroup_status{status="down"}
        keep_firing_for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.consumergroup }} on {{ $labels.cluster }} was running and is gone, with records waiting."
          runbook_url: &runbook "{{ $labels.runbook }}"
          group_url: &page >-
            {{ with printf "tidemark_cluster_info{cluster=%q}" $labels.cluster | query -}}
            {{ . | first | label "url" }}group?name={{ $labels.consumergroup | urlquery }}
            {{- end }}

      - alert: TidemarkGroupStalled
        expr: |
          consumergroup:tidemark_watched:info
            and on (cluster, consumergroup) tidemark_consumergroup_status{status="stalled"}
        keep_firing_for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.consumergroup }} on {{ $labels.cluster }} is running, but a commit stands still with records waiting."
          runbook_url: *runbook
          group_url: *page

      - alert: TidemarkGroupLosingData
        expr: |
          consumergroup:tidemark_watched:info
            and on (cluster, consumergroup) tidemark_consumergroup_status{status="losing-data"}
        keep_firing_for: 5m
        labels:
          severity: critical
        annotations:
          summary: "Retention has deleted records that {{ $labels.consumergroup }} on {{ $labels.cluster }} had not read."
          runbook_url: *runbook
          group_url: *page

      - alert: TidemarkGroupFallingBehind
        expr: |
          consumergroup:tidemark_watched:info
            and on (cluster, consumergroup) tidemark_consumergroup_status{status="falling-behind"}
        for: 10m
        keep_firing_for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.consumergroup }} on {{ $labels.cluster }} reads more slowly than records arrive."
          runbook_url: *runbook
          group_url: *page

      # On a topic with a short retention every record is soon deleted. So the oldest must also have waited for longer than it has left.
      - alert: TidemarkGroupNearRetention
        expr: |
          min by (cluster, consumergroup) (
            (tidemark_consumergroup_retention_seconds < 6 * 3600)
              unless tidemark_consumergroup_lag_seconds < tidemark_consumergroup_retention_seconds
          ) * on (cluster, consumergroup) group_left (team, runbook) consumergroup:tidemark_watched:info
        for: 5m
        keep_firing_for: 5m
        labels:
          severity: warning
        annotations:
          summary: >-
            Retention may delete records that {{ $labels.consumergroup }} on {{ $labels.cluster }} has not read
            in {{ $value | humanizeDuration }}.
          runbook_url: *runbook
          group_url: *page

  # While one of the first two fires, the rules above are blind.
  - name: tidemark
    rules:
      - alert: TidemarkAbsent
        expr: absent(tidemark_kafka_up)
        for: 3m
        labels:
          severity: critical
        annotations:
          summary: Prometheus gets no series from Tidemark. It is down, or the token is no longer valid.

      - alert: TidemarkCannotReadKafka
        expr: max by (cluster) (tidemark_kafka_up) == 0
        for: 3m
        labels:
          severity: critical
        annotations:
          summary: "No Tidemark process can read the cluster {{ $labels.cluster }}."

      - alert: TidemarkHasNoLeader
        expr: max by (cluster) (tidemark_leader) == 0 unless max by (cluster) (tidemark_cluster_has_leader) == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "No Tidemark process sends alerts, writes history or runs queued plans for {{ $labels.cluster }}. Check PostgreSQL."

      # Without Kafka or a leader there is no history either, and the rules above have said so.
      - alert: TidemarkHistoryStalled
        expr: |
          max by (cluster) (tidemark_history_stalled) == 1
            and max by (cluster) (tidemark_kafka_up) == 1
            and max by (cluster) (tidemark_cluster_has_leader) == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "Tidemark is not writing the history of {{ $labels.cluster }}. Its pages give the cause."

      - alert: TidemarkBehindOnCommitLog
        expr: max by (cluster) (tidemark_commit_log_delay_seconds) > 300
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "Tidemark is {{ $value | humanizeDuration }} behind on __consumer_offsets of {{ $labels.cluster }}, so events come late."
