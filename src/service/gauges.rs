//! The metrics that are read off the service when it is scraped.

use prometheus::TextEncoder;

use super::Service;
use super::registry::Registry;
use crate::domain::time::{Millis, SECOND};

impl Service {
    /// Every metric, in Prometheus's text format.
    pub fn metrics_text(&self) -> prometheus::Result<String> {
        // Built anew each time, so that a replaced model leaves no labels behind.
        let scrape = Registry::default();
        self.read_store(&scrape);
        self.read_journal(&scrape);
        self.read_models(&scrape);
        self.read_audit(&scrape);
        if let Some(cluster) = self.cluster() {
            cluster.read_progress(&scrape);
        }
        let families = [self.metrics.registry.gather(), scrape.gather()].concat();
        TextEncoder::new().encode_to_string(&families)
    }

    fn seconds_since(&self, time: Millis) -> f64 {
        (self.clock.now() - time).max(0) as f64 / SECOND as f64
    }

    fn read_store(&self, scrape: &Registry) {
        let held = self.store.held();
        let gauge = |name, help, value: usize| scrape.gauge(name, help).set(value as f64);
        gauge("kehai_store_users", "Ids held.", held.users);
        gauge("kehai_store_events", "Page views, actions and conversions held.", held.events);
        gauge("kehai_store_names", "Distinct pages, actions, topics and goals held.", held.names);
        gauge("kehai_store_tombstones", "Hashes kept to suppress erased events.", held.tombstones);
        gauge("kehai_store_bytes", "Memory that counts against max_memory.", held.bytes);
        gauge("kehai_store_max_bytes", "The max_memory in force.", self.max_memory);
        if let Some(time) = self.metrics.newest_event() {
            let age = scrape.gauge("kehai_newest_event_age_seconds", "Age of the newest event.");
            age.set(self.seconds_since(time));
        }
    }

    fn read_journal(&self, scrape: &Registry) {
        let it = self.journal.stats();
        let gauge = |name, help, value: u64| scrape.gauge(name, help).set(value as f64);
        let counter = |name, help, value| scrape.counter(name, help).inc_by(value);
        gauge("kehai_log_bytes", "The log that a restart would replay.", it.log_bytes);
        gauge("kehai_log_failing", "1 while the log cannot be written.", it.log_failing.into());
        gauge("kehai_log_torn_bytes", "The unfinished write cut off at the start.", it.torn_bytes);
        counter("kehai_log_syncs_total", "Group commits.", it.syncs);
        gauge("kehai_snapshot_bytes", "The newest snapshot's size.", it.snapshot_bytes);
        let is_failing = it.snapshot_failing.into();
        gauge("kehai_snapshot_failing", "1 if the last snapshot failed.", is_failing);
        counter("kehai_snapshots_total", "Snapshots written.", it.snapshots);
        counter("kehai_snapshot_failures_total", "Snapshots that failed.", it.failed_snapshots);
        let help = "How long the last snapshot took.";
        scrape.gauge("kehai_snapshot_duration_seconds", help).set(it.snapshot_time.as_secs_f64());
    }

    fn read_audit(&self, scrape: &Registry) {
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

    fn read_models(&self, scrape: &Registry) {
        let labels = ["site", "goal", "kind", "version"];
        let info = scrape.gauges("kehai_model_info", "1 for each model that is serving.", &labels);
        let help = "Age of the newest event that a model learned from.";
        let age = scrape.gauges("kehai_model_age_seconds", help, &labels[..2]);
        for (model, goal) in self.catalog().sites.iter().flat_map(|site| site.goals()) {
            let values = [&model.site, &goal.name, &model.kind.to_string(), &model.version];
            info.with_label_values(&values).set(1.0);
            age.with_label_values(&values[..2]).set(self.seconds_since(model.data_until));
        }
    }
}
