//! The metrics that are read off the service when it is scraped.

use prometheus::{Gauge, GaugeVec, IntCounter, Opts, Registry, TextEncoder};

use super::Service;
use super::metrics::register;
use crate::domain::time::{Millis, SECOND};

/// Built anew for each scrape, so that a replaced model leaves no labels behind.
struct Scrape {
    registry: Registry,
    now: Millis,
}

impl Scrape {
    fn gauge(&self, name: &str, help: &str, value: f64) {
        register(&self.registry, Gauge::new(name, help)).set(value);
    }

    fn gauges(&self, name: &str, help: &str, labels: &[&str]) -> GaugeVec {
        register(&self.registry, GaugeVec::new(Opts::new(name, help), labels))
    }

    fn counter(&self, name: &str, help: &str, value: u64) {
        register(&self.registry, IntCounter::new(name, help)).inc_by(value);
    }

    fn age(&self, time: Millis) -> f64 {
        (self.now - time).max(0) as f64 / SECOND as f64
    }
}

impl Service {
    /// Every metric, in Prometheus's text format.
    pub fn metrics_text(&self) -> prometheus::Result<String> {
        let scrape = Scrape { registry: Registry::new(), now: self.clock.now() };
        self.read_store(&scrape);
        self.read_journal(&scrape);
        self.read_models(&scrape);
        self.read_audit(&scrape);
        let families = [self.metrics.registry.gather(), scrape.registry.gather()].concat();
        TextEncoder::new().encode_to_string(&families)
    }

    fn read_store(&self, scrape: &Scrape) {
        let held = self.store.held();
        for (name, help, value) in [
            ("kehai_store_users", "Ids held.", held.users),
            ("kehai_store_events", "Page views, actions and conversions held.", held.events),
            ("kehai_store_names", "Distinct pages, actions, topics and goals held.", held.names),
            ("kehai_store_tombstones", "Hashes kept to suppress erased events.", held.tombstones),
            ("kehai_store_bytes", "Memory that counts against max_memory.", held.bytes),
            ("kehai_store_max_bytes", "The max_memory in force.", self.max_memory),
        ] {
            scrape.gauge(name, help, value as f64);
        }
        if let Some(time) = self.metrics.newest_event() {
            scrape.gauge(
                "kehai_newest_event_age_seconds",
                "Age of the newest event.",
                scrape.age(time),
            );
        }
    }

    fn read_journal(&self, scrape: &Scrape) {
        let stats = self.journal.stats();
        for (name, help, value) in [
            ("kehai_log_bytes", "The log that a restart would replay.", stats.log_bytes),
            ("kehai_log_failing", "1 while the log cannot be written.", stats.log_failing.into()),
            (
                "kehai_log_torn_bytes",
                "The unfinished write that the start cut off.",
                stats.torn_bytes,
            ),
            ("kehai_snapshot_bytes", "The newest snapshot's size.", stats.snapshot_bytes),
            (
                "kehai_snapshot_failing",
                "1 if the last snapshot failed.",
                stats.snapshot_failing.into(),
            ),
        ] {
            scrape.gauge(name, help, value as f64);
        }
        for (name, help, value) in self.cluster().into_iter().flat_map(|cluster| cluster.gauges()) {
            scrape.gauge(name, help, value as f64);
        }
        let took = stats.snapshot_time.as_secs_f64();
        scrape.gauge("kehai_snapshot_duration_seconds", "How long the last snapshot took.", took);
        scrape.counter("kehai_log_syncs_total", "Group commits.", stats.syncs);
        scrape.counter("kehai_snapshots_total", "Snapshots written.", stats.snapshots);
        scrape.counter(
            "kehai_snapshot_failures_total",
            "Snapshots that failed.",
            stats.failed_snapshots,
        );
    }

    fn read_audit(&self, scrape: &Scrape) {
        let active = scrape.gauges("kehai_active_users", "People who are active.", &["site"]);
        let members = scrape.gauges("kehai_segment_members", "People in a segment.", &["segment"]);
        let help = "Converters expected in the latest horizon that has ended.";
        let predicted = scrape.gauges("kehai_conversions_predicted", help, &["site", "goal"]);
        let help = "Converters seen in the latest horizon that has ended.";
        let observed = scrape.gauges("kehai_conversions_observed", help, &["site", "goal"]);
        for site in self.audit.latest().iter().flat_map(|census| &census.sites) {
            active.with_label_values(&[&site.site]).set(site.active_users as f64);
            for segment in &site.segments {
                members.with_label_values(&[&segment.id]).set(segment.members as f64);
            }
            for forecast in &site.forecasts {
                let labels = [&site.site, &forecast.goal];
                predicted.with_label_values(&labels).set(forecast.predicted);
                observed.with_label_values(&labels).set(forecast.observed);
            }
        }
    }

    fn read_models(&self, scrape: &Scrape) {
        let labels = ["site", "goal", "kind", "version"];
        let info = scrape.gauges("kehai_model_info", "1 for each model that is serving.", &labels);
        let help = "Age of the newest event that a model learned from.";
        let age = scrape.gauges("kehai_model_age_seconds", help, &labels[..2]);
        for (model, goal) in self.catalog().sites.iter().flat_map(|site| site.goals()) {
            let values = [&model.site, &goal.name, &model.kind.to_string(), &model.version];
            info.with_label_values(&values).set(1.0);
            age.with_label_values(&values[..2]).set(scrape.age(model.data_until));
        }
    }
}
