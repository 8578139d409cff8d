//! What a cluster node counts.

use prometheus::{Histogram, HistogramOpts, IntCounter, IntCounterVec, IntGauge, Opts, Registry};

use super::Cluster;
use crate::service::metrics::{LATENCY_SECONDS, register};

pub struct ClusterMetrics {
    pub paused: IntGauge,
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
    pub fn new(registry: &Registry) -> Self {
        let counter = |name, help| register(registry, IntCounter::new(name, help));
        let calls = Opts::new("kehai_peer_calls_total", "Calls to other nodes, by outcome.");
        let calls = register(registry, IntCounterVec::new(calls, &["outcome"]));
        let help = "How long the calls to other nodes that succeeded took.";
        let seconds = HistogramOpts::new("kehai_peer_call_duration_seconds", help);
        let seconds = Histogram::with_opts(seconds.buckets(LATENCY_SECONDS.to_vec()));
        let help = "1 while memory is full, and only erasures are applied.";
        Self {
            paused: register(registry, IntGauge::new("kehai_kafka_paused", help)),
            messages: counter("kehai_kafka_messages_total", "Messages applied."),
            bad_messages: counter(
                "kehai_kafka_bad_messages_total",
                "Messages skipped in whole or part.",
            ),
            relayed_events: counter(
                "kehai_kafka_relayed_events_total",
                "Other producers' events that were passed on to another shard.",
            ),
            model_copy_failures: counter(
                "kehai_model_copy_failures_total",
                "Times that the trainer's models could not be copied.",
            ),
            calls: CallMetrics {
                ok: calls.with_label_values(&["ok"]),
                failed: calls.with_label_values(&["failed"]),
                seconds: register(registry, seconds),
            },
        }
    }
}

impl Cluster {
    /// The name, help and value of those that are read at each scrape.
    pub(in crate::service) fn gauges(&self) -> [(&'static str, &'static str, u64); 4] {
        let it = &self.progress;
        [
            ("kehai_kafka_up", "1 if the topic passed the last check.", it.is_up().into()),
            ("kehai_kafka_ready", "1 once this node has caught up.", it.is_ready().into()),
            ("kehai_kafka_gap", "1 if messages that it needs are gone.", it.has_gap().into()),
            ("kehai_kafka_lag_messages", "Messages that it has not applied.", it.lag()),
        ]
    }
}
