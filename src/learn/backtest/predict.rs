//! Trains on what a fold may see, and scores the test set with the code that serves.

use std::collections::BTreeMap;
use std::sync::Arc;

use rayon::prelude::*;
use smallvec::SmallVec;

use super::plan::start_of;
use super::results::{Plan, Protocol};
use super::test_set::{Example, TestSet};
use crate::domain::dataset::Person;
use crate::learn::{Options, Outcome, Refusal, Wanted};
use crate::model::{Goal, Model, Scorer};

/// One fold's model for one goal.
pub struct GoalScorer {
    pub scorer: Arc<Scorer>,
    /// An index into the model's goals.
    pub index: usize,
}

impl GoalScorer {
    pub fn goal(&self) -> &Goal {
        &self.scorer.model().goals[self.index]
    }
}

/// What one kind of model says about one goal.
#[derive(Default)]
pub struct Scored {
    /// One for each fold.
    pub folds: Vec<GoalScorer>,
    /// One for each example.
    pub probabilities: Vec<f64>,
}

/// By goal. A goal that any fold refuses is refused.
pub type ScoredGoals = BTreeMap<String, Result<Scored, Refusal>>;

pub fn predict(
    test: &TestSet<'_>,
    plan: &Plan,
    wanted: Wanted,
    options: &Options<'_>,
    progress: &dyn Fn(f64),
) -> ScoredGoals {
    let mut goals: ScoredGoals =
        options.goals.iter().map(|goal| (goal.clone(), Ok(Scored::default()))).collect();
    for fold in 0..plan.folds {
        let is_in_another_fold = |person: &Person| test.folds.of(person) != fold;
        let split = start_of(plan.split);
        let options = match plan.protocol {
            Protocol::Daily => Options { until: Some(split), ..options.clone() },
            Protocol::Users => Options {
                until: Some(split + plan.horizon.0),
                people: Some(&is_in_another_fold),
                ..options.clone()
            },
        };
        let progress = |share| progress((fold as f64 + share) / plan.folds as f64);
        // Goals that share a model are scored in one pass.
        let mut models = BTreeMap::<String, (Arc<Model>, Vec<String>)>::new();
        for (Outcome { goal, result }, _) in wanted.train(test.dataset, &options, &progress) {
            match result {
                Ok(model) => {
                    models.entry(model.version.clone()).or_insert((model, Vec::new())).1.push(goal)
                }
                Err(refusal) => drop(goals.insert(goal, Err(refusal))),
            }
        }
        for (model, names) in models.into_values() {
            score_fold(test, fold, model, &names, &mut goals);
        }
    }
    goals
}

fn score_fold(
    test: &TestSet<'_>,
    fold: usize,
    model: Arc<Model>,
    names: &[String],
    goals: &mut ScoredGoals,
) {
    let scorer = Arc::new(Scorer::new(model, test.dataset.names().clone()));
    let start = |fold| test.examples.partition_point(|example| test.fold(example) < fold);
    let score = |example: &Example| {
        let mut row = SmallVec::<[f64; 1]>::new();
        scorer.probabilities(&test.timeline(example), |_, probability| row.push(probability));
        row
    };
    let rows: Vec<_> = test.examples[start(fold)..start(fold + 1)].par_iter().map(score).collect();
    for (index, goal) in scorer.model().goals.iter().enumerate() {
        if names.contains(&goal.name)
            && let Some(Ok(scored)) = goals.get_mut(&goal.name)
        {
            scored.folds.push(GoalScorer { scorer: scorer.clone(), index });
            scored.probabilities.extend(rows.iter().map(|row| row[index]));
        }
    }
}
