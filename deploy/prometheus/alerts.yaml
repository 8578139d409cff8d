# docs/operations.md says what to do about each alert. Scrape kehai as the job "kehai".
groups:
  - name: kehai-scoring
    rules:
      - alert: KehaiDown
        expr: up{job="kehai"} == 0 or absent(up{job="kehai"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Prometheus cannot reach kehai.

      - alert: KehaiSlowScores
        expr: |
          histogram_quantile(0.99, sum by (instance, route, le) (
            rate(kehai_request_duration_seconds_bucket{route=~"GET /score|POST /openrtb"}[5m])
          )) > 0.005
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: More than 1% of single queries take over 5 ms.

      - alert: KehaiRequestsFailing
        expr: |
          sum by (instance, route) (rate(kehai_request_errors_total{route!="other", code!="not_found"}[5m]))
            / sum by (instance, route) (rate(kehai_request_duration_seconds_count[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: More than 5% of a route's requests are refused or fail.

      # The share of known users differs widely between businesses, so it is compared with its
      # own past. A share of zero is always wrong.
      - alert: KehaiLowMatchRate
        expr: |
          (
            sum by (job) (rate(kehai_answers_total{status=~"ok|inactive|no_model"}[30m]))
              / sum by (job) (rate(kehai_answers_total[30m]))
            <= 0.5 * (
              sum by (job) (rate(kehai_answers_total{status=~"ok|inactive|no_model"}[1d]))
                / sum by (job) (rate(kehai_answers_total[1d]))
            )
          ) and sum by (job) (rate(kehai_answers_total[30m])) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The share of queries about known users has halved, or is zero.

  - name: kehai-events
    rules:
      # Crawlers and heartbeats are left out by design, and are nobody's mistake.
      - alert: KehaiRejectedEvents
        expr: |
          sum by (job, reason) (rate(kehai_events_total{outcome="rejected", reason!~"crawler|not_an_event"}[15m]))
            / on (job) group_left sum by (job) (rate(kehai_events_total[15m])) > 0.01
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: More than 1% of events are rejected for one reason.

      - alert: KehaiStaleEvents
        expr: kehai_newest_event_age_seconds > 30 * 60
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The newest event is more than 30 minutes old.

  - name: kehai-models
    rules:
      - alert: KehaiNoModel
        expr: sum by (instance) (rate(kehai_answers_total{status="no_model"}[15m])) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Active users get no score, because there is no model.

      - alert: KehaiStaleModel
        expr: max by (job, site, goal) (kehai_model_age_seconds) > 7 * 86400
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: A model has learned from nothing in the last 7 days.

      - alert: KehaiRetrainingFailed
        expr: increase(kehai_retrainings_total{outcome=~"failed|rejected"}[6h]) > 0
        labels: {severity: warning}
        annotations:
          summary: Retraining gave no usable model.

      - alert: KehaiModelRefused
        expr: increase(kehai_model_reload_failures_total[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: A model file could not be loaded.

      - alert: KehaiConfigRefused
        expr: increase(kehai_config_reload_failures_total[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: A changed configuration was refused, and would stop the next start.

  - name: kehai-storage
    rules:
      - alert: KehaiMemoryHigh
        expr: kehai_store_bytes / kehai_store_max_bytes > 0.8
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The store has passed 80% of max_memory.

      - alert: KehaiMemoryFull
        expr: kehai_store_bytes / kehai_store_max_bytes > 0.99
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The store has reached max_memory, where it refuses events.

      - alert: KehaiLogFailing
        expr: kehai_log_failing == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The log cannot be written, so events and erasures are refused.

      - alert: KehaiSnapshotFailing
        expr: kehai_snapshot_failing == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Snapshots fail, so erased data stays on disk.

  - name: kehai-cluster
    rules:
      - alert: KehaiUnavailableAnswers
        expr: |
          sum by (instance) (rate(kehai_answers_total{status="unavailable"}[5m]))
            / sum by (instance) (rate(kehai_answers_total[5m])) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: More than 1% of queries reach no replica of their shard.

      - alert: KehaiKafkaDown
        expr: kehai_kafka_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A node cannot reach Kafka, so it refuses events and its scores age.

      # Relative to the node's own pace, so that it means the same at any volume.
      - alert: KehaiKafkaLag
        expr: kehai_kafka_lag_messages > 30 * rate(kehai_kafka_messages_total[5m])
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A node is more than 30 seconds of work behind the topic.

      - alert: KehaiKafkaGap
        expr: kehai_kafka_gap == 1
        labels: {severity: critical}
        annotations:
          summary: The topic no longer holds messages that a node needs.

      - alert: KehaiNotReady
        expr: kehai_kafka_ready == 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: A node has not caught up in 30 minutes.

      - alert: KehaiBadMessages
        expr: rate(kehai_kafka_bad_messages_total[15m]) / rate(kehai_kafka_messages_total[15m]) > 0.01
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: More than 1% of the topic's messages are skipped in whole or part.

      - alert: KehaiModelCopyFailing
        expr: increase(kehai_model_copy_failures_total[10m]) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: A node cannot copy the trainer's models.
