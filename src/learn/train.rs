//! Trains one site's goals.

use std::sync::Arc;

use rayon::prelude::*;

use super::census::Census;
use super::moments::{PER_CONVERSION, Sample};
use super::study::Study;
use super::{Refusal, held_out, linear};
use crate::domain::dataset::{Dataset, Person};
use crate::domain::names::Symbol;
use crate::domain::pattern::Patterns;
use crate::domain::site::DEFAULT_GOAL;
use crate::domain::time::{DAY, Millis, Span};
use crate::model::calibration::Calibration;
use crate::model::{
    Goal, Kind, Model, Percentiles, Predictor, Quality, Scorer, Settings, Training,
};

/// An `attention` model also answers for a goal with this many converters, if another has enough.
const THIN_GOAL_CONVERTERS: usize = 5;

/// What is not set here comes from the site's settings.
#[derive(Clone, Default)]
pub struct Options<'a> {
    pub kind: Kind,
    /// Empty for every goal.
    pub goals: Vec<String>,
    pub lookback: Option<Span>,
    pub horizon: Option<Span>,
    pub min_converters: Option<usize>,
    pub seed: u64,
    /// For the model to carry. [`Dataset::add_conversion_urls`] must have been given them.
    pub conversion_urls: Patterns,
    /// Nothing later than this is seen.
    pub until: Option<Millis>,
    /// Nobody else is seen.
    pub people: Option<&'a (dyn Fn(&Person) -> bool + Sync)>,
    /// Fewer examples are drawn where they would take more memory than this.
    pub example_bytes: Option<usize>,
}

impl Options<'_> {
    /// To train another model of the same kind and settings.
    pub fn like(model: &Model) -> Self {
        let Settings { horizon, fixed_lookback, conversion_urls, seed } = model.settings.clone();
        Self {
            kind: model.kind,
            lookback: fixed_lookback,
            horizon: Some(horizon),
            seed,
            conversion_urls,
            ..Self::default()
        }
    }
}

#[derive(Clone, Debug)]
pub struct Outcome {
    pub goal: String,
    /// The goals of an `attention` model share it.
    pub result: Result<Arc<Model>, Refusal>,
}

/// Gives an outcome for each goal, by name. `progress` is told the share done, from 0 to 1.
pub fn train(dataset: &Dataset, options: &Options<'_>, progress: &dyn Fn(f64)) -> Vec<Outcome> {
    let study = Study::new(dataset, options);
    let mut goals = options.goals.clone();
    if goals.is_empty() {
        goals.extend(study.iter().flat_map(Study::goals));
    }
    if goals.is_empty() {
        goals.push(DEFAULT_GOAL.to_owned());
    }
    goals.sort();
    goals.dedup();
    let outcomes = match study {
        None => alike(goals, &Err(Refusal::NoPageViews)),
        Some(study) if options.kind == Kind::Attention => {
            Run::new(study, options).together(goals, progress)
        }
        Some(study) => Run::new(study, options).one_by_one(goals, progress),
    };
    progress(1.0);
    outcomes
}

fn alike(goals: Vec<String>, result: &Result<Arc<Model>, Refusal>) -> Vec<Outcome> {
    goals.into_iter().map(|goal| Outcome { goal, result: result.clone() }).collect()
}

/// What all of a site's goals share.
pub(super) struct Run<'a> {
    pub(super) study: Study<'a>,
    pub(super) census: Census,
    pub(super) kind: Kind,
    /// Absent when it is to be chosen.
    pub(super) lookback: Option<Span>,
    pub(super) min_converters: usize,
    settings: Settings,
}

/// A goal that has enough data, with its examples.
pub(super) struct Task<'a> {
    pub(super) name: String,
    pub(super) symbol: Symbol,
    pub(super) sample: Sample<'a>,
}

/// A predictor, with the calibration and quality of each of its goals.
pub(super) struct Fitted {
    pub(super) predictor: Predictor,
    pub(super) goals: Vec<(Option<Calibration>, Option<Quality>)>,
}

impl<'a> Run<'a> {
    fn new(study: Study<'a>, options: &Options<'_>) -> Self {
        Self {
            census: Census::of(&study),
            kind: options.kind,
            lookback: options.lookback.or(study.settings().lookback),
            min_converters: options
                .min_converters
                .unwrap_or(study.settings().min_converters)
                .max(1),
            settings: Settings {
                horizon: Span(study.horizon),
                fixed_lookback: options.lookback,
                conversion_urls: options.conversion_urls.clone(),
                seed: options.seed,
            },
            study,
        }
    }

    fn one_by_one(&self, goals: Vec<String>, progress: &dyn Fn(f64)) -> Vec<Outcome> {
        let count = goals.len() as f64;
        let train_goal = |(index, goal): (usize, String)| {
            let progress = |share: f64| progress((index as f64 + share) / count);
            let result = self
                .task(&goal, self.min_converters)
                .and_then(|task| self.model(&[task], &progress));
            Outcome { goal, result }
        };
        goals.into_iter().enumerate().map(train_goal).collect()
    }

    fn together(&self, goals: Vec<String>, progress: &dyn Fn(f64)) -> Vec<Outcome> {
        let is_full = |goal: &String| self.task(goal, self.min_converters).is_ok();
        let thin = THIN_GOAL_CONVERTERS.min(self.min_converters);
        let needed = if goals.iter().any(is_full) { thin } else { self.min_converters };
        let (mut tasks, mut outcomes) = (Vec::new(), Vec::new());
        for goal in goals {
            match self.task(&goal, needed) {
                Ok(task) => tasks.push(task),
                Err(refusal) => outcomes.push(Outcome { goal, result: Err(refusal) }),
            }
        }
        if !tasks.is_empty() {
            let result = self.model(&tasks, progress);
            outcomes.extend(alike(tasks.into_iter().map(|task| task.name).collect(), &result));
        }
        outcomes.sort_by(|a, b| a.goal.cmp(&b.goal));
        outcomes
    }

    fn task(&self, goal: &str, needed: usize) -> Result<Task<'a>, Refusal> {
        let Study { dataset, people, coverage, horizon, .. } = &self.study;
        let converts = |&symbol: &Symbol| {
            people
                .iter()
                .any(|person| self.study.events(person).conversions_of(symbol).next().is_some())
        };
        let symbol =
            dataset.names().goals.find(goal).filter(converts).ok_or(Refusal::NoConversions)?;
        let (span, least) = (coverage.end - coverage.start, horizon + horizon.min(&DAY));
        let horizon = Span(*horizon);
        if span < least {
            return Err(Refusal::TooShort { span: Span(span), needed: Span(least), horizon });
        }
        let sample = Sample::draw(&self.study, &[symbol], PER_CONVERSION);
        if sample.converters < needed {
            return Err(Refusal::TooFewConverters { found: sample.converters, needed, horizon });
        }
        Ok(Task { name: goal.to_owned(), symbol, sample })
    }

    fn model(&self, tasks: &[Task<'a>], progress: &dyn Fn(f64)) -> Result<Arc<Model>, Refusal> {
        let Fitted { predictor, goals } = match self.kind {
            Kind::Logistic => linear::logistic(self, &tasks[0], progress),
            Kind::SessionLogistic => linear::session_logistic(self, &tasks[0], progress)?,
            Kind::Svm | Kind::Lstm | Kind::Attention => held_out::sequence(self, tasks, progress)?,
        };
        let goal = |(task, (calibration, quality)): (&Task<'_>, _)| Goal {
            name: task.name.clone(),
            percentiles: Percentiles::from_scores(Vec::new()),
            calibration,
            quality,
            training: Training {
                converters: task.sample.converters,
                missing_days: self.study.coverage.missing_days().count(),
                thank_you_pages: self.census.thank_you_pages(),
                thank_you_actions: self.census.thank_you_actions(),
            },
        };
        let mut model = Model {
            version: String::new(),
            site: self.study.dataset.site().name.clone(),
            kind: self.kind,
            data_until: self.study.coverage.end,
            settings: self.settings.clone(),
            goals: tasks.iter().zip(goals).map(goal).collect(),
            predictor,
        };
        for (index, percentiles) in percentiles(&self.study, &model).into_iter().enumerate() {
            model.goals[index].percentiles = percentiles;
        }
        Ok(Arc::new(model.sealed()))
    }
}

/// For each goal, from the scores of the users who are active at the end of the data.
fn percentiles(study: &Study<'_>, model: &Model) -> Vec<Percentiles> {
    let Study { dataset, people, coverage, .. } = study;
    let scorer = Scorer::new(Arc::new(model.clone()), dataset.names().clone());
    let timeline = |person| dataset.timeline(person, coverage.end);
    let active: Vec<_> = people
        .iter()
        .copied()
        .filter(|person| timeline(person).is_active(dataset.site()))
        .collect();
    let most = if scorer.is_slow() { 20_000 } else { 500_000 };
    let score = |person: &&'_ Person| {
        let mut scores = Vec::new();
        let timeline = dataset.timeline(person, coverage.end);
        scorer.probabilities(&timeline, |_, probability| {
            scores.push((probability, f64::from(person.weight)))
        });
        scores
    };
    // People are in the order of a hash, so every so many of them is a fair sample.
    let scores: Vec<_> =
        active.par_iter().step_by(active.len().div_ceil(most).max(1)).map(score).collect();
    let of_goal =
        |goal: usize| Percentiles::from_scores(scores.iter().map(|scores| scores[goal]).collect());
    (0..model.goals.len()).map(of_goal).collect()
}
