# For `promtool test rules`. Each alert fires on a sick node, and not on a well one or too early.
rule_files: [../../../deploy/prometheus/alerts.yaml]
evaluation_interval: 1m

tests:
  - name: a node that is away for longer than a restart
    interval: 1m
    input_series:
      - {series: 'up{job="kehai", instance="sick"}', values: 0x10}
      - {series: 'up{job="kehai", instance="restarted"}', values: 0x3 1x7}
      - {series: 'up{job="other", instance="foreign"}', values: 0x10}
    alert_rule_test:
      - {alertname: KehaiDown, eval_time: 3m}
      - alertname: KehaiDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, job: kehai, instance: sick}
            exp_annotations: &down {summary: Prometheus cannot reach kehai.}

  - name: no node is scraped at all
    interval: 1m
    alert_rule_test:
      - alertname: KehaiDown
        eval_time: 6m
        exp_alerts: [{exp_labels: {severity: critical, job: kehai}, exp_annotations: *down}]

  - name: slow single queries, but not slow batches
    interval: 1m
    input_series:
      - {series: 'kehai_request_duration_seconds_bucket{instance="sick", route="GET /score", le="0.005"}', values: 0+980x20}
      - {series: 'kehai_request_duration_seconds_bucket{instance="sick", route="GET /score", le="0.01"}', values: 0+1000x20}
      - {series: 'kehai_request_duration_seconds_bucket{instance="sick", route="GET /score", le="+Inf"}', values: 0+1000x20}
      - {series: 'kehai_request_duration_seconds_bucket{instance="well", route="GET /score", le="0.005"}', values: 0+995x20}
      - {series: 'kehai_request_duration_seconds_bucket{instance="well", route="GET /score", le="0.01"}', values: 0+1000x20}
      - {series: 'kehai_request_duration_seconds_bucket{instance="well", route="GET /score", le="+Inf"}', values: 0+1000x20}
      - {series: 'kehai_request_duration_seconds_bucket{instance="well", route="POST /score", le="0.1"}', values: 0+10x20}
      - {series: 'kehai_request_duration_seconds_bucket{instance="well", route="POST /score", le="+Inf"}', values: 0+10x20}
    alert_rule_test:
      - {alertname: KehaiSlowScores, eval_time: 9m}
      - alertname: KehaiSlowScores
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, instance: sick, route: GET /score}
            exp_annotations: {summary: More than 1% of single queries take over 5 ms.}

  - name: refused requests, but not look-ups of unknown users
    interval: 1m
    input_series:
      - {series: 'kehai_request_duration_seconds_count{instance="a", route="POST /events"}', values: 0+100x20}
      - {series: 'kehai_request_errors_total{instance="a", route="POST /events", code="overloaded"}', values: 0+3x20}
      - {series: 'kehai_request_errors_total{instance="a", route="POST /events", code="unauthorized"}', values: 0+3x20}
      - {series: 'kehai_request_duration_seconds_count{instance="a", route="GET /score"}', values: 0+100x20}
      - {series: 'kehai_request_errors_total{instance="a", route="GET /score", code="bad_request"}', values: 0+4x20}
      - {series: 'kehai_request_duration_seconds_count{instance="a", route="GET /users/{id}"}', values: 0+10x20}
      - {series: 'kehai_request_errors_total{instance="a", route="GET /users/{id}", code="not_found"}', values: 0+10x20}
    alert_rule_test:
      - alertname: KehaiRequestsFailing
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, route: POST /events}
            exp_annotations: {summary: More than 5% of a route's requests are refused or fail.}

  - name: a match rate that falls or is zero, but not one that is always low or has no traffic
    interval: 1m
    input_series:
      - {series: 'kehai_answers_total{job="fell", status="ok"}', values: 0+500x300 150100+100x60}
      - {series: 'kehai_answers_total{job="fell", status="unknown_user"}', values: 0+500x300 150900+900x60}
      - {series: 'kehai_answers_total{job="zero", status="ok"}', values: 0x360}
      - {series: 'kehai_answers_total{job="zero", status="unknown_user"}', values: 0+1000x360}
      - {series: 'kehai_answers_total{job="low", status="ok"}', values: 0+10x360}
      - {series: 'kehai_answers_total{job="low", status="unknown_user"}', values: 0+990x360}
      - {series: 'kehai_answers_total{job="quiet", status="ok"}', values: 0x360}
      - {series: 'kehai_answers_total{job="quiet", status="unknown_user"}', values: 0+1x360}
    alert_rule_test:
      - alertname: KehaiLowMatchRate
        eval_time: 6h
        exp_alerts:
          - exp_labels: {severity: warning, job: fell}
            exp_annotations: &match {summary: "The share of queries about known users has halved, or is zero."}
          - {exp_labels: {severity: warning, job: zero}, exp_annotations: *match}

  - name: rejected events, but not crawlers or a rare mistake
    interval: 1m
    input_series:
      - {series: 'kehai_events_total{job="kehai", outcome="accepted"}', values: 0+800x30}
      - {series: 'kehai_events_total{job="kehai", outcome="rejected", reason="unknown_site"}', values: 0+20x30}
      - {series: 'kehai_events_total{job="kehai", outcome="rejected", reason="bad_url"}', values: 0+5x30}
      - {series: 'kehai_events_total{job="kehai", outcome="rejected", reason="crawler"}', values: 0+175x30}
    alert_rule_test:
      - alertname: KehaiRejectedEvents
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, job: kehai, reason: unknown_site}
            exp_annotations: {summary: More than 1% of events are rejected for one reason.}

  - name: events stop
    interval: 1m
    input_series:
      - {series: 'kehai_newest_event_age_seconds{instance="sick"}', values: 0+60x40}
      - {series: 'kehai_newest_event_age_seconds{instance="well"}', values: 600x40}
    alert_rule_test:
      - {alertname: KehaiStaleEvents, eval_time: 30m}
      - alertname: KehaiStaleEvents
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, instance: sick}
            exp_annotations: {summary: The newest event is more than 30 minutes old.}

  - name: missing and stale models
    interval: 1m
    input_series:
      - {series: 'kehai_answers_total{instance="sick", status="no_model"}', values: 0+10x70}
      - {series: 'kehai_answers_total{instance="well", status="no_model"}', values: 0+10x10 100x60}
      - {series: 'kehai_model_age_seconds{job="kehai", instance="sick", site="shop", goal="old"}', values: 700000x70}
      - {series: 'kehai_model_age_seconds{job="kehai", instance="well", site="shop", goal="old"}', values: 90000x70}
      - {series: 'kehai_model_age_seconds{job="kehai", instance="well", site="shop", goal="new"}', values: 90000x70}
    alert_rule_test:
      - alertname: KehaiNoModel
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: warning, instance: sick}
            exp_annotations: {summary: "Active users get no score, because there is no model."}
      - alertname: KehaiStaleModel
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: warning, job: kehai, site: shop, goal: old}
            exp_annotations: {summary: A model has learned from nothing in the last 7 days.}

  - name: retraining that fails, but not one that waits or publishes
    interval: 1m
    input_series:
      - {series: 'kehai_retrainings_total{instance="a", outcome="failed"}', values: 0x5 1x400}
      - {series: 'kehai_retrainings_total{instance="a", outcome="rejected"}', values: 0x405}
      - {series: 'kehai_retrainings_total{instance="a", outcome="waiting"}', values: 0+1x405}
      - {series: 'kehai_retrainings_total{instance="a", outcome="published"}', values: 0x5 1x400}
    alert_rule_test:
      - {alertname: KehaiRetrainingFailed, eval_time: 400m}
      - alertname: KehaiRetrainingFailed
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, outcome: failed}
            exp_annotations: {summary: Retraining gave no usable model.}

  - name: one refused file is reported for an hour
    interval: 1m
    input_series:
      - {series: 'kehai_model_reload_failures_total{instance="a"}', values: 0x5 1x70}
      - {series: 'kehai_config_reload_failures_total{instance="b"}', values: 0x5 1x70}
    alert_rule_test:
      - {alertname: KehaiModelRefused, eval_time: 70m}
      - {alertname: KehaiConfigRefused, eval_time: 70m}
      - alertname: KehaiModelRefused
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: A model file could not be loaded.}
      - alertname: KehaiConfigRefused
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, instance: b}
            exp_annotations: {summary: "A changed configuration was refused, and would stop the next start."}

  - name: memory fills
    interval: 1m
    input_series:
      - {series: 'kehai_store_bytes{instance="sick"}', values: 850x20 1000x10}
      - {series: 'kehai_store_max_bytes{instance="sick"}', values: 1000x30}
      - {series: 'kehai_store_bytes{instance="well"}', values: 1500x30}
      - {series: 'kehai_store_max_bytes{instance="well"}', values: 2000x30}
    alert_rule_test:
      - {alertname: KehaiMemoryFull, eval_time: 20m}
      - alertname: KehaiMemoryHigh
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, instance: sick}
            exp_annotations: {summary: The store has passed 80% of max_memory.}
      - alertname: KehaiMemoryFull
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: critical, instance: sick}
            exp_annotations: {summary: "The store has reached max_memory, where it refuses events."}

  - name: a disk that fails, but not one that recovers
    interval: 1m
    input_series:
      - {series: 'kehai_log_failing{instance="sick"}', values: 1x20}
      - {series: 'kehai_log_failing{instance="well"}', values: 0x18 1 1}
      - {series: 'kehai_snapshot_failing{instance="sick"}', values: 1x20}
      - {series: 'kehai_snapshot_failing{instance="well"}', values: 1x10 0 1x8}
    alert_rule_test:
      - alertname: KehaiLogFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, instance: sick}
            exp_annotations: {summary: "The log cannot be written, so events and erasures are refused."}
      - alertname: KehaiSnapshotFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, instance: sick}
            exp_annotations: {summary: "Snapshots fail, so erased data stays on disk."}

  - name: a shard that does not answer, but not a few missed deadlines
    interval: 1m
    input_series:
      - {series: 'kehai_answers_total{instance="sick", status="ok"}', values: 0+500x10}
      - {series: 'kehai_answers_total{instance="sick", status="unavailable"}', values: 0+500x10}
      - {series: 'kehai_answers_total{instance="well", status="ok"}', values: 0+995x10}
      - {series: 'kehai_answers_total{instance="well", status="unavailable"}', values: 0+5x10}
    alert_rule_test:
      - alertname: KehaiUnavailableAnswers
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, instance: sick}
            exp_annotations: {summary: More than 1% of queries reach no replica of their shard.}

  - name: a node that lags or is stuck, but not one that is busy or idle
    interval: 1m
    input_series:
      - {series: 'kehai_kafka_lag_messages{instance="slow"}', values: 6000x15}
      - {series: 'kehai_kafka_messages_total{instance="slow"}', values: 0+6000x15}
      - {series: 'kehai_kafka_lag_messages{instance="stuck"}', values: 5x15}
      - {series: 'kehai_kafka_messages_total{instance="stuck"}', values: 100x15}
      - {series: 'kehai_kafka_lag_messages{instance="busy"}', values: 6000x15}
      - {series: 'kehai_kafka_messages_total{instance="busy"}', values: 0+600000x15}
      - {series: 'kehai_kafka_lag_messages{instance="idle"}', values: 0x15}
      - {series: 'kehai_kafka_messages_total{instance="idle"}', values: 100x15}
    alert_rule_test:
      - alertname: KehaiKafkaLag
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, instance: slow}
            exp_annotations: &lag {summary: A node is more than 30 seconds of work behind the topic.}
          - {exp_labels: {severity: warning, instance: stuck}, exp_annotations: *lag}

  - name: Kafka away, a gap, and a node that never catches up
    interval: 1m
    input_series:
      - {series: 'kehai_kafka_up{instance="sick"}', values: 0x40}
      - {series: 'kehai_kafka_up{instance="well"}', values: 1x3 0 0 1x30}
      - {series: 'kehai_kafka_gap{instance="sick"}', values: 1x40}
      - {series: 'kehai_kafka_gap{instance="well"}', values: 0x40}
      - {series: 'kehai_kafka_ready{instance="sick"}', values: 0x40}
      - {series: 'kehai_kafka_ready{instance="well"}', values: 0x20 1x20}
    alert_rule_test:
      - alertname: KehaiKafkaDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, instance: sick}
            exp_annotations: {summary: "A node cannot reach Kafka, so it refuses events and its scores age."}
      - alertname: KehaiKafkaGap
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, instance: sick}
            exp_annotations: {summary: The topic no longer holds messages that a node needs.}
      - {alertname: KehaiNotReady, eval_time: 20m}
      - alertname: KehaiNotReady
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning, instance: sick}
            exp_annotations: {summary: A node has not caught up in 30 minutes.}

  - name: bad messages and a trainer out of reach, but not a stray message or a restart
    interval: 1m
    input_series:
      - {series: 'kehai_kafka_messages_total{instance="sick"}', values: 0+1000x70}
      - {series: 'kehai_kafka_bad_messages_total{instance="sick"}', values: 0+20x70}
      - {series: 'kehai_kafka_messages_total{instance="well"}', values: 0+1000x70}
      - {series: 'kehai_kafka_bad_messages_total{instance="well"}', values: 0+1x70}
      - {series: 'kehai_model_copy_failures_total{instance="sick"}', values: 0+6x70}
      - {series: 'kehai_model_copy_failures_total{instance="well"}', values: 0x60 6+6x9}
    alert_rule_test:
      - alertname: KehaiBadMessages
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, instance: sick}
            exp_annotations: {summary: More than 1% of the topic's messages are skipped in whole or part.}
      - alertname: KehaiModelCopyFailing
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: warning, instance: sick}
            exp_annotations: {summary: A node cannot copy the trainer's models.}
