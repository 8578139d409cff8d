//! What the service counts as it works. No label holds a user id or a URL.

use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;

use prometheus::{HistogramVec, IntCounter, IntCounterVec};

use super::ingest::Rejected;
use super::registry::Registry;
use super::retrain::Verdict;
use super::scoring::{Answer, Status};
use super::store::Applied;
use crate::domain::time::Millis;

pub(super) const LATENCY_SECONDS: [f64; 13] =
    [5e-5, 1e-4, 2.5e-4, 5e-4, 1e-3, 2.5e-3, 5e-3, 0.01, 0.025, 0.05, 0.1, 1.0, 10.0];
const PROBABILITIES: [f64; 11] = [1e-4, 3e-4, 1e-3, 3e-3, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 0.8];
const OUTCOMES: [(Applied, &str, &str); 4] = [
    (Applied::New, "accepted", ""),
    (Applied::Duplicate, "duplicate", ""),
    (Applied::Erased, "erased", ""),
    (Applied::NoRoom, "rejected", "too_many_names"),
];

pub struct Metrics {
    pub(super) registry: Registry,
    pub latency: HistogramVec,
    pub errors: IntCounterVec,
    pub bid_lookups: IntCounterVec,
    pub bid_refusals: IntCounterVec,
    pub erasures: IntCounter,
    pub model_reloads: IntCounter,
    pub model_reload_failures: IntCounter,
    pub config_reload_failures: IntCounter,
    pub(super) retrainings: [IntCounter; Verdict::LABELS.len()],
    answers: [IntCounter; Status::LABELS.len()],
    scores: HistogramVec,
    events: IntCounterVec,
    newest_event: AtomicI64,
}

impl Metrics {
    pub(super) fn new() -> Self {
        let registry = Registry::for_process();
        let answers =
            registry.counters("kehai_answers_total", "Queries answered, by status.", &["status"]);
        let retrainings = registry.counters(
            "kehai_retrainings_total",
            "Attempts to retrain a goal, by outcome.",
            &["outcome"],
        );
        let events = registry.counters(
            "kehai_events_total",
            "Events received, by outcome.",
            &["outcome", "reason"],
        );
        for (_, outcome, reason) in OUTCOMES {
            events.with_label_values(&[outcome, reason]);
        }
        Self {
            latency: registry.histograms(
                "kehai_request_duration_seconds",
                "Time from a request's headers to its answer, by route.",
                &["route"],
                &LATENCY_SECONDS,
            ),
            errors: registry.counters(
                "kehai_request_errors_total",
                "Requests refused or failed.",
                &["route", "code"],
            ),
            bid_lookups: registry.counters(
                "kehai_openrtb_lookups_total",
                "Ids looked up for bid requests, by where the request had them.",
                &["source", "status"],
            ),
            bid_refusals: registry.counters(
                "kehai_openrtb_refusals_total",
                "Bid requests without consent.",
                &["rule", "cause"],
            ),
            erasures: registry.counter("kehai_erasures_total", "Erasures made durable."),
            model_reloads: registry
                .counter("kehai_model_reloads_total", "Times that changed models were swapped in."),
            model_reload_failures: registry
                .counter("kehai_model_reload_failures_total", "Model files refused."),
            config_reload_failures: registry
                .counter("kehai_config_reload_failures_total", "Configurations refused."),
            retrainings: Verdict::LABELS.map(|outcome| retrainings.with_label_values(&[outcome])),
            answers: Status::LABELS.map(|status| answers.with_label_values(&[status])),
            scores: registry.histograms(
                "kehai_score_probability",
                "Probabilities served.",
                &["site", "goal"],
                &PROBABILITIES,
            ),
            events,
            newest_event: AtomicI64::new(0),
            registry,
        }
    }

    pub fn count_answer(&self, answer: &Answer<'_>) {
        self.answers[answer.status as usize].inc();
        for score in &answer.scores {
            let bind = || self.scores.with_label_values(&[score.site, score.goal]);
            score.served.scores.get_or_init(bind).observe(score.probability);
        }
    }

    pub(super) fn count_events(&self, applied: &[Applied], rejected: &[Rejected], newest: Millis) {
        for (kind, outcome, reason) in OUTCOMES {
            let count = applied.iter().filter(|&&applied| applied == kind).count();
            if count > 0 {
                self.events.with_label_values(&[outcome, reason]).inc_by(count as u64);
            }
        }
        for event in rejected {
            self.events.with_label_values(&["rejected", event.code]).inc();
        }
        self.saw_event(newest);
    }

    pub(super) fn saw_event(&self, time: Millis) {
        self.newest_event.fetch_max(time, Relaxed);
    }

    pub(super) fn newest_event(&self) -> Option<Millis> {
        Some(self.newest_event.load(Relaxed)).filter(|&time| time > 0)
    }
}
