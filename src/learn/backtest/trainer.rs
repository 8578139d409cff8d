//! The training runs of one backtest: each kind, then each look-back.

use std::cell::Cell;

use super::Request;
use super::judge::Trial;
use super::lookback::Losses;
use super::predict::{ScoredGoals, predict};
use super::results::{KindRefusal, Plan, Protocol};
use super::test_set::TestSet;
use crate::domain::time::Span;
use crate::learn::{LOOKBACKS, Options, Wanted};
use crate::model::Kind;

/// The second paper's table is there to compare kinds on thin goals too.
const USERS_MIN_CONVERTERS: usize = 10;

pub struct Trainer<'t, 'a> {
    test: &'t TestSet<'a>,
    plan: &'t Plan,
    request: &'t Request,
    progress: &'t dyn Fn(f64),
    runs_done: Cell<usize>,
}

impl<'t, 'a> Trainer<'t, 'a> {
    pub fn new(
        test: &'t TestSet<'a>,
        plan: &'t Plan,
        request: &'t Request,
        progress: &'t dyn Fn(f64),
    ) -> Self {
        Self { test, plan, request, progress, runs_done: Cell::new(0) }
    }

    /// `trials` are sorted by name.
    pub fn run(&self, trials: &mut [Trial]) {
        let mut trials: Vec<&mut Trial> = trials.iter_mut().collect();
        for wanted in self.request.models() {
            let scored = self.predict(wanted, self.request.training.lookback, &trials);
            for (trial, scored) in trials.iter_mut().zip(scored.into_values()) {
                let model = wanted.name();
                match scored {
                    Ok(scored) => trial.scored.push((model, scored)),
                    Err(why) => trial.refusals.push(KindRefusal { model, reason: why.to_string() }),
                }
            }
        }
        for kind in self.lookback_kinds() {
            let trained = trials.iter_mut().filter(|trial| trial.scored_by(kind).is_some());
            self.compare_lookbacks(kind, trained.map(|trial| &mut **trial).collect());
        }
    }

    /// The look-back is the first paper's experiment, and only the logistic kinds have one.
    fn lookback_kinds(&self) -> impl Iterator<Item = Kind> {
        let is_tested = |kind: &Kind| {
            self.plan.protocol == Protocol::Daily
                && self.request.models().contains(&Wanted::Kind(*kind))
        };
        [Kind::Logistic, Kind::SessionLogistic].into_iter().filter(is_tested)
    }

    fn compare_lookbacks(&self, kind: Kind, trials: Vec<&mut Trial>) {
        let mut losses: Vec<_> = trials.iter().map(|_| Some(Losses::new(self.test))).collect();
        for (place, lookback) in LOOKBACKS.into_iter().enumerate() {
            let scored = self.predict(Wanted::Kind(kind), Some(lookback), &trials).into_values();
            for ((trial, losses), scored) in trials.iter().zip(&mut losses).zip(scored) {
                match (losses.as_mut(), scored) {
                    (Some(losses), Ok(scored)) => {
                        losses.add(place, self.test, &scored, &trial.labels)
                    }
                    _ => *losses = None,
                }
            }
        }
        let seed = self.request.training.seed;
        for (trial, losses) in trials.into_iter().zip(losses) {
            trial.lookbacks.extend(losses.map(|losses| losses.curve(kind, seed)));
        }
    }

    fn predict(
        &self,
        wanted: Wanted,
        lookback: Option<Span>,
        trials: &[&mut Trial],
    ) -> ScoredGoals {
        // To training, no goal means every goal.
        if trials.is_empty() {
            return ScoredGoals::new();
        }
        let thin = (self.plan.protocol == Protocol::Users).then_some(USERS_MIN_CONVERTERS);
        let options = Options {
            goals: trials.iter().map(|trial| trial.name.clone()).collect(),
            lookback,
            horizon: Some(self.plan.horizon),
            min_converters: self.request.training.min_converters.or(thin),
            ..self.request.training.clone()
        };
        let runs = self.request.models().len() + LOOKBACKS.len() * self.lookback_kinds().count();
        let done = self.runs_done.replace(self.runs_done.get() + 1);
        let progress = |share| (self.progress)((done as f64 + share) / runs as f64);
        predict(self.test, self.plan, wanted, &options, &progress)
    }
}
