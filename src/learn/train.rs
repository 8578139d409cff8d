//! Trains one site's goals.

use std::sync::Arc;

use rayon::prelude::*;

use super::run::{Fitted, Run, Task};
use super::study::Study;
use super::{Options, Refusal, linear, sequence};
use crate::domain::dataset::{Dataset, Person};
use crate::domain::site::DEFAULT_GOAL;
use crate::model::{Goal, Kind, Model, Percentiles, Scorer, Training};

/// An `attention` model also answers for a goal with this many converters, if another has enough.
const THIN_GOAL_CONVERTERS: usize = 5;
/// For the percentiles. More would only take longer.
const MAX_SCORES: usize = 500_000;
const MAX_SLOW_SCORES: usize = 20_000;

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
            together(&Run::new(study, options), goals, progress)
        }
        Some(study) => one_by_one(&Run::new(study, options), goals, progress),
    };
    progress(1.0);
    outcomes
}

fn alike(goals: Vec<String>, result: &Result<Arc<Model>, Refusal>) -> Vec<Outcome> {
    goals.into_iter().map(|goal| Outcome { goal, result: result.clone() }).collect()
}

fn one_by_one(run: &Run<'_>, goals: Vec<String>, progress: &dyn Fn(f64)) -> Vec<Outcome> {
    let count = goals.len() as f64;
    let train_goal = |(index, goal): (usize, String)| {
        let progress = |share: f64| progress((index as f64 + share) / count);
        let result =
            run.task(&goal, run.min_converters).and_then(|task| model(run, &[task], &progress));
        Outcome { goal, result }
    };
    goals.into_iter().enumerate().map(train_goal).collect()
}

/// One model for all the goals that have enough data.
fn together(run: &Run<'_>, goals: Vec<String>, progress: &dyn Fn(f64)) -> Vec<Outcome> {
    let is_full = |goal: &String| run.task(goal, run.min_converters).is_ok();
    let thin = THIN_GOAL_CONVERTERS.min(run.min_converters);
    let needed = if goals.iter().any(is_full) { thin } else { run.min_converters };
    let (mut tasks, mut outcomes) = (Vec::new(), Vec::new());
    for goal in goals {
        match run.task(&goal, needed) {
            Ok(task) => tasks.push(task),
            Err(refusal) => outcomes.push(Outcome { goal, result: Err(refusal) }),
        }
    }
    if !tasks.is_empty() {
        let result = model(run, &tasks, progress);
        outcomes.extend(alike(tasks.into_iter().map(|task| task.name).collect(), &result));
    }
    outcomes.sort_by(|a, b| a.goal.cmp(&b.goal));
    outcomes
}

fn model<'a>(
    run: &Run<'a>,
    tasks: &[Task<'a>],
    progress: &dyn Fn(f64),
) -> Result<Arc<Model>, Refusal> {
    let Fitted { predictor, goals } = match run.kind {
        Kind::Logistic => linear::logistic(run, &tasks[0], progress),
        Kind::SessionLogistic => linear::session_logistic(run, &tasks[0], progress)?,
        Kind::Svm | Kind::Lstm | Kind::Attention => sequence::train(run, tasks, progress)?,
    };
    let goal = |(task, (calibration, quality)): (&Task<'_>, _)| Goal {
        name: task.name.clone(),
        percentiles: Percentiles::from_scores(Vec::new()),
        calibration,
        quality,
        training: Training {
            converters: task.sample.converters,
            missing_days: run.study.coverage.missing_days().count(),
            thank_you_pages: run.inventory.thank_you_pages(),
            thank_you_actions: run.inventory.thank_you_actions(),
        },
    };
    let mut model = Model {
        version: String::new(),
        site: run.study.dataset.site().name.clone(),
        kind: run.kind,
        data_until: run.study.coverage.end,
        settings: run.settings.clone(),
        goals: tasks.iter().zip(goals).map(goal).collect(),
        predictor,
    };
    for (index, percentiles) in percentiles(&run.study, &model).into_iter().enumerate() {
        model.goals[index].percentiles = percentiles;
    }
    Ok(Arc::new(model.sealed()))
}

/// For each goal, from the scores of the users who are active at the end of the data.
fn percentiles(study: &Study<'_>, model: &Model) -> Vec<Percentiles> {
    let Study { dataset, people, coverage, .. } = study;
    let scorer = Scorer::new(Arc::new(model.clone()), dataset.names().clone());
    let is_active =
        |person: &&Person| dataset.timeline(person, coverage.end).is_active(dataset.site());
    let active: Vec<_> = people.iter().copied().filter(is_active).collect();
    let most = if scorer.is_slow() { MAX_SLOW_SCORES } else { MAX_SCORES };
    let score = |person: &&Person| {
        let (timeline, mut scores) = (dataset.timeline(person, coverage.end), Vec::new());
        scorer.probabilities(&timeline, |_, chance| scores.push((chance, person.weight.into())));
        scores
    };
    // People are in the order of a hash, so every so many of them is a fair sample.
    let scores: Vec<_> =
        active.par_iter().step_by(active.len().div_ceil(most).max(1)).map(score).collect();
    let of_goal =
        |goal: usize| Percentiles::from_scores(scores.iter().map(|scores| scores[goal]).collect());
    (0..model.goals.len()).map(of_goal).collect()
}
