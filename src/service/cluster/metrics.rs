//! What a cluster node counts.

use prometheus::{Gauge, Histogram, IntCounter};

use super::Cluster;
use crate::service::metrics::LATENCY_SECONDS;
use crate::service::registry::Registry;

pub struct ClusterMetrics {
    pub paused: Gauge,
    pub messages: IntCounter,
    pub bad_messages: IntCounter,
    pub relayed_events: IntCounter,
    pub model_copy_failures: IntCounter,
    pub calls: CallMetrics,
}

#[derive(Clone)]
pub struct CallMetrics {
    pub ok: IntCounter,
    pub failed: IntCounter,
    pub seconds: Histogram,
}

impl ClusterMetrics {
    pub(super) fn new(registry: &Registry) -> Self {
        let help = "Calls to other nodes, by outcome.";
        let calls = registry.counters("kehai_peer_calls_total", help, &["outcome"]);
        let help = "How long the calls to other nodes that succeeded took.";
        let seconds =
            registry.histograms("kehai_peer_call_duration_seconds", help, &[], &LATENCY_SECONDS);
        let help = "1 while memory is full, and only erasures and links are applied.";
        Self {
            paused: registry.gauge("kehai_kafka_paused", help),
            messages: registry.counter("kehai_kafka_messages_total", "Messages applied."),
            bad_messages: registry
                .counter("kehai_kafka_bad_messages_total", "Messages skipped in whole or part."),
            relayed_events: registry.counter(
                "kehai_kafka_relayed_events_total",
                "Other producers' events that were passed on to another shard.",
            ),
            model_copy_failures: registry.counter(
                "kehai_model_copy_failures_total",
                "Times that the trainer's models could not be copied.",
            ),
            calls: CallMetrics {
                ok: calls.with_label_values(&["ok"]),
                failed: calls.with_label_values(&["failed"]),
                seconds: seconds.with_label_values::<&str>(&[]),
            },
        }
    }
}

impl Cluster {
    /// The metrics that are read at each scrape.
    pub(in crate::service) fn read_progress(&self, scrape: &Registry) {
        let it = &self.progress;
        let gauge = |name, help, value: u64| scrape.gauge(name, help).set(value as f64);
        gauge("kehai_kafka_up", "1 if the topic passed the last check.", it.is_up().into());
        gauge("kehai_kafka_ready", "1 once this node has caught up.", it.is_ready().into());
        gauge("kehai_kafka_gap", "1 if messages that it needs are gone.", it.has_gap().into());
        gauge("kehai_kafka_lag_messages", "Messages that it has not applied.", it.lag());
    }
}
