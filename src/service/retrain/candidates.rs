//! Trains one site's candidates, and publishes those that deserve it.
//!
//! A candidate keeps the kind and settings of the model that it would replace, and is published
//! only if it holds up on later data. It then reaches scoring as any other model file does.

use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind};

use rayon::ThreadPoolBuilder;

use super::Verdict;
use super::memory::{Allowance, MIN_BYTES};
use crate::domain::dataset::Dataset;
use crate::domain::site::DEFAULT_GOAL;
use crate::domain::time::{DAY, Millis};
use crate::learn::study::Study;
use crate::learn::{Options, Outcome, Refusal, train};
use crate::model::{Goal, Kind, Model};
use crate::service::Service;
use crate::service::catalog::ServedSite;
use crate::threads::{Priority, lower_priority};

/// Each goal's verdict and message.
type Verdicts = BTreeMap<String, (Verdict, String)>;

/// After this, a model that learned from far more data is replaced all the same.
const STILL_FRESH: Millis = 30 * DAY;
const PINNED: &str = "a rollback pinned this model; the next `kehai train` lifts the pin";

impl Service {
    pub(super) fn renew_models(&self, site: &ServedSite) -> Verdicts {
        self.train_aside(site).unwrap_or_else(|cause| {
            let failed = |goal| (goal, (Verdict::Failed, cause.clone()));
            goals(site, BTreeSet::new()).into_iter().map(failed).collect()
        })
    }

    /// Trains on a copy of the site, on a thread that yields to everything else.
    fn train_aside(&self, site: &ServedSite) -> Result<Verdicts, String> {
        let allowance = Allowance::within(self.max_memory.saturating_sub(self.store.bytes()))
            .ok_or_else(|| {
                format!("training needs {MIN_BYTES} free under max_memory; raise store.max_memory")
            })?;
        let dataset = allowance.copy(self, &site.reader).map_err(|cause| cause.to_string())?;
        let pool = ThreadPoolBuilder::new()
            .num_threads(1)
            .thread_name(|_| "kehai-train".to_owned())
            .start_handler(|_| lower_priority(Priority::Idle))
            .build()
            .map_err(|cause| format!("cannot start a thread: {cause}"))?;
        catch_unwind(AssertUnwindSafe(|| {
            pool.install(move || self.train_goals(site, &dataset, allowance))
        }))
        .map_err(|_| "training panicked; the log says where".to_owned())
    }

    fn train_goals(&self, site: &ServedSite, dataset: &Dataset, allowance: Allowance) -> Verdicts {
        let converted = Study::new(dataset, &Options::default()).map(|study| study.goals());
        let (pinned, mut pending): (Vec<_>, Vec<_>) = goals(site, converted.unwrap_or_default())
            .into_iter()
            .partition(|goal| self.models.is_pinned(site.name(), goal));
        let mut verdicts: Verdicts =
            pinned.into_iter().map(|goal| (goal, (Verdict::Pinned, PINNED.to_owned()))).collect();
        // Goals that were trained alike are trained together, as an `attention` model needs.
        let recipe = |goal: &str| serving(site, goal).map(|model| (model.kind, &model.settings));
        while let Some(first) = pending.first() {
            let (like, shared) = (serving(site, first), recipe(first));
            let goals: Vec<_> = pending.extract_if(.., |goal| recipe(goal) == shared).collect();
            // It learns from every goal, also from those that it does not answer for.
            let is_attention = like.is_some_and(|model| model.kind == Kind::Attention);
            let options = Options {
                goals: if is_attention { Vec::new() } else { goals.clone() },
                example_bytes: Some(allowance.example_bytes()),
                ..like.map(Options::like).unwrap_or_default()
            };
            let mut outcomes = train(dataset, &options, &|_| {});
            for goal in goals {
                let outcome = outcomes.extract_if(.., |outcome| outcome.goal == goal).next();
                let result = outcome.map_or(Err(Refusal::NoConversions), |outcome| outcome.result);
                verdicts.insert(goal.clone(), self.offer(site, Outcome { goal, result }));
            }
        }
        verdicts
    }

    /// Publishes a candidate that deserves it.
    fn offer(&self, site: &ServedSite, Outcome { goal, result }: Outcome) -> (Verdict, String) {
        let model = match result {
            Ok(model) => model,
            Err(Refusal::Failed(cause)) => return (Verdict::Failed, cause),
            Err(refusal) => return (Verdict::Waiting, refusal.to_string()),
        };
        if let Some(lack) = serving(site, &goal).and_then(|old| knows_less(&model, old, &goal)) {
            return (Verdict::Waiting, format!("the store holds {lack}; `kehai push` the history"));
        }
        if let Some(shortfall) = model.goal(&goal).and_then(Goal::shortfall) {
            return (Verdict::Rejected, shortfall.to_string());
        }
        match self.models.renew(&model, &goal, serving(site, &goal).map(|old| old.version.as_str()))
        {
            Ok(true) => (Verdict::Published, format!("published version {}", model.version)),
            Ok(false) => {
                (Verdict::Pinned, "the model was replaced or pinned during training".to_owned())
            }
            Err(cause) => (Verdict::Failed, format!("cannot publish: {cause}")),
        }
    }
}

/// A model trained from files must outlast an empty store, an unfinished backfill or an old backup.
fn knows_less(new: &Model, old: &Model, goal: &str) -> Option<&'static str> {
    let converters = |model: &Model| model.goal(goal).map_or(0, |goal| goal.training.converters);
    let newer_by = new.data_until - old.data_until;
    if newer_by < -DAY {
        Some("older events than the serving model learned from")
    } else if newer_by < STILL_FRESH && 4 * converters(new) < converters(old) {
        Some("under a quarter of the converters that the serving model learned from")
    } else {
        None
    }
}

/// The goals that have a model or conversions; failing that, the default one.
fn goals(site: &ServedSite, mut converted: BTreeSet<String>) -> BTreeSet<String> {
    converted.extend(site.goals().map(|(_, goal)| goal.name.clone()));
    if converted.is_empty() {
        converted.insert(DEFAULT_GOAL.to_owned());
    }
    converted
}

fn serving<'a>(site: &'a ServedSite, goal: &str) -> Option<&'a Model> {
    site.goals().find(|(_, served)| served.name == goal).map(|(model, _)| model)
}
