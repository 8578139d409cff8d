//! Trains on one part of a log and tests on another, under either paper's protocol.
//!
//! A [`plan`] sets the cuts, [`test_set`] lists who is tested at each, [`predict`] trains and
//! scores, and [`judge`] turns the predictions into [`results`].

mod drivers;
mod judge;
mod lookback;
mod plan;
mod predict;
pub mod results;
mod segments;
mod stand_ins;
mod test_set;
mod trainer;

use std::collections::BTreeSet;
use std::num::NonZeroUsize;

use jiff::civil::Date;

pub use self::judge::MIN_CONVERTERS;
use self::judge::Trial;
use self::plan::{date_of, start_of};
use self::results::{DataCheck, Protocol, SiteResult, Untested};
use self::stand_ins::StandIns;
use self::test_set::TestSet;
use self::trainer::Trainer;
use super::inventory::Inventory;
use super::metrics::Prediction;
use super::study::Study;
use super::{Options, Refusal, Wanted};
use crate::domain::dataset::Dataset;
use crate::domain::time::{Millis, Span};
use crate::model::Kind;

const DEFAULT_SAMPLE: usize = 100_000;

/// What is not set here comes from the protocol, or else from the site's settings.
#[derive(Clone, Default)]
pub struct Request {
    pub protocol: Protocol,
    /// The first is the one that the verdict is about. `logistic` is tested in any case.
    pub models: Vec<Wanted>,
    pub split: Option<Date>,
    pub seen_within: Option<Span>,
    /// The most users to test among those who never convert.
    pub sample: Option<NonZeroUsize>,
    /// For every model. The backtest sets their kind, and what and whom they may see.
    pub training: Options<'static>,
}

impl Request {
    fn models(&self) -> Vec<Wanted> {
        let added: &[Kind] = match self.protocol {
            _ if !self.models.is_empty() => &[Kind::Logistic],
            Protocol::Daily => &[Kind::Logistic, Kind::SessionLogistic],
            Protocol::Users => &[Kind::Logistic, Kind::Svm, Kind::Lstm, Kind::Attention],
        };
        let mut models = Vec::new();
        for model in self.models.iter().copied().chain(added.iter().copied().map(Wanted::Kind)) {
            if !models.contains(&model) {
                models.push(model);
            }
        }
        models
    }
}

/// One model's answer for one user at one cut.
pub struct PredictionRow<'a> {
    pub goal: &'a str,
    pub model: &'static str,
    /// A stable hash of the user's id.
    pub user: u64,
    pub at: Millis,
    pub prediction: Prediction,
}

pub struct Backtest<'a> {
    pub result: SiteResult,
    tested: Option<(TestSet<'a>, Vec<Trial>)>,
}

impl<'a> Backtest<'a> {
    /// `progress` is told the share done, from 0 to 1.
    pub fn run(dataset: &'a Dataset, request: &Request, progress: &dyn Fn(f64)) -> Self {
        let mut result = SiteResult {
            site: dataset.site().name.clone(),
            models: request.models().into_iter().map(Wanted::name).collect(),
            ..SiteResult::default()
        };
        let tested = test(dataset, request, progress, &mut result)
            .map_err(|reason| result.untested.push(Untested { goal: None, reason }))
            .ok();
        Self { result, tested }
    }

    /// Everything that the metrics were computed from.
    pub fn predictions(&self) -> impl Iterator<Item = PredictionRow<'_>> {
        let trials = self.tested.iter();
        let trials =
            trials.flat_map(|(test, trials)| trials.iter().map(move |trial| (test, trial)));
        trials.flat_map(|(test, trial)| {
            trial.scored.iter().flat_map(move |&(model, ref scored)| {
                let predictions = test.predictions(&scored.probabilities, &trial.labels);
                predictions.zip(&test.examples).map(move |(prediction, example)| {
                    let (user, at) = (test.person(example).key, example.at);
                    PredictionRow { goal: &trial.name, model, user, at, prediction }
                })
            })
        })
    }
}

/// Fills in `result` as far as the data allows, or says why nothing can be tested.
fn test<'a>(
    dataset: &'a Dataset,
    request: &Request,
    progress: &dyn Fn(f64),
    result: &mut SiteResult,
) -> Result<(TestSet<'a>, Vec<Trial>), String> {
    let study = Study::new(dataset, &Options::default()).ok_or(Refusal::NoPageViews.to_string())?;
    let inventory = Inventory::of(&study);
    result.data = data_check(&study, &inventory);
    let plan = plan::plan(&study.coverage, study.settings(), request).map_err(|e| e.to_string())?;
    let plan = &*result.plan.insert(plan);
    let mut goals: BTreeSet<String> = request.training.goals.iter().cloned().collect();
    if goals.is_empty() {
        goals = study.goals();
    }
    if goals.is_empty() {
        return Err(Refusal::NoConversions.to_string());
    }

    let sample = request.sample.map_or(DEFAULT_SAMPLE, NonZeroUsize::get);
    let cuts: Vec<Millis> = plan.cuts.iter().copied().map(start_of).collect();
    let test = TestSet::new(dataset, plan, &cuts, sample);
    let mut skip = |goal: &String, reason| {
        result.untested.push(Untested { goal: Some(goal.clone()), reason });
    };
    let trial = |goal: &String| Trial::new(&test, goal).map_err(|reason| skip(goal, reason)).ok();
    let mut trials: Vec<_> = goals.iter().filter_map(trial).collect();
    Trainer::new(&test, plan, request, progress).run(&mut trials);
    let stand_ins = StandIns::new(dataset, plan, inventory.vocabulary(0), sample);
    for trial in &trials {
        match trial.judge(&test, &stand_ins, request.training.seed) {
            Ok(judged) => result.goals.push(judged),
            Err(reason) => skip(&trial.name, reason),
        }
    }
    Ok((test, trials))
}

fn data_check(study: &Study<'_>, inventory: &Inventory) -> DataCheck {
    let mut check = DataCheck {
        first_day: Some(date_of(study.coverage.start)),
        last_day: Some(date_of(study.coverage.end)),
        missing_days: study.coverage.missing_days().map(date_of).collect(),
        thank_you_pages: inventory.thank_you_pages(),
        ..DataCheck::default()
    };
    for person in &study.people {
        let (events, weight) = (study.events(person), f64::from(person.weight));
        check.users += weight;
        check.page_views += weight * events.views.len() as f64;
        check.conversions += weight * events.conversions.len() as f64;
    }
    check
}
