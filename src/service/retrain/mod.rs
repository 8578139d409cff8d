//! Training new models from the service's own store, and the record of what came of it.

mod candidates;
mod memory;
mod schedule;

use std::collections::BTreeMap;

use parking_lot::Mutex;
use serde::Serialize;

use self::schedule::Schedule;
use super::Service;
use super::catalog::ServedSite;
use super::pace::LastRun;
use crate::domain::time::format_time;

#[derive(Default)]
pub struct Retraining {
    /// By site. Held while training, so that there is one run at a time.
    schedules: Mutex<BTreeMap<String, Schedule>>,
    attempts: Mutex<BTreeMap<String, Vec<Attempt>>>,
}

/// What came of the last attempt to train one goal.
#[derive(Clone, Debug, Serialize, utoipa::ToSchema)]
pub struct Attempt {
    pub site: String,
    pub goal: String,
    pub at: String,
    pub outcome: Verdict,
    /// What it is waiting for, or why the old model stays.
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Published,
    /// There is too little data.
    Waiting,
    /// The candidate did not hold up on later data.
    Rejected,
    /// A person pinned or published the model.
    Pinned,
    Failed,
}

impl Verdict {
    pub const LABELS: [&str; 5] = ["published", "waiting", "rejected", "pinned", "failed"];
}

impl Retraining {
    pub fn attempts(&self, site: &str) -> Vec<Attempt> {
        self.attempts.lock().get(site).cloned().unwrap_or_default()
    }
}

impl Service {
    /// Trains each site whose time has come, and returns once its new models are serving.
    pub fn retrain_if_due(&self) {
        let catalog = self.catalog.load_full();
        if !catalog.config.models.retrain {
            return;
        }
        let mut schedules = self.retraining.schedules.lock();
        for site in &catalog.sites {
            let now = self.clock.now();
            let published = site
                .goals()
                .filter_map(|(_, goal)| self.models.published_at(site.name(), &goal.name));
            let schedule = schedules
                .entry(site.name().to_owned())
                .or_insert_with(|| Schedule::new(published.min(), now));
            let (has_model, events) = (!site.models.is_empty(), self.store.held().events);
            if schedule.is_due(now, catalog.config.models.retrain_every.0, has_model, events)
                && self.may_retrain()
            {
                let ((), run) = LastRun::of_elapsed(&self.clock, || self.retrain(site));
                schedule.ran(run, events);
            }
        }
    }

    fn retrain(&self, site: &ServedSite) {
        let verdicts = self.renew_models(site);
        self.reload_models();
        let (site, at) = (site.name().to_owned(), format_time(self.clock.now()));
        let attempt = |(goal, (outcome, message))| Attempt {
            site: site.clone(),
            goal,
            at: at.clone(),
            outcome,
            message,
        };
        let attempts: Vec<_> = verdicts.into_iter().map(attempt).collect();
        for Attempt { site, goal, outcome, message, .. } in &attempts {
            self.metrics.retrainings[*outcome as usize].inc();
            match outcome {
                Verdict::Published | Verdict::Pinned => {
                    tracing::info!(site, goal, "retraining: {message}")
                }
                Verdict::Waiting => tracing::debug!(site, goal, "retraining waits: {message}"),
                Verdict::Rejected | Verdict::Failed => {
                    tracing::warn!(site, goal, "retraining published nothing: {message}")
                }
            }
        }
        self.retraining.attempts.lock().insert(site, attempts);
    }
}
