//! The training runs of one backtest: each kind, then each look-back.

use std::cell::Cell;

use super::{
    Request,
    examples::TestSet,
    judge::Trial,
    lookback::{LOOKBACKS, Losses},
    predict::{ScoredGoals, predict},
    results::{KindRefusal, Plan, Protocol},
};
use crate::{domain::time::Span, learn::Options, model::Kind};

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

    pub fn run(&self, trials: &mut [Trial]) {
        for kind in self.request.kinds() {
            let scored = self.predict(kind, self.request.lookback, trials);
            for (trial, scored) in trials.iter_mut().zip(scored.into_values()) {
                let model = kind.to_string();
                match scored {
                    Ok(scored) => trial.scored.push((model, scored)),
                    Err(why) => trial.refusals.push(KindRefusal { model, reason: why.to_string() }),
                }
            }
        }
        for kind in self.lookback_kinds() {
            self.compare_lookbacks(kind, trials);
        }
    }

    /// The look-back is the first paper's experiment, and only the logistic kinds have one.
    fn lookback_kinds(&self) -> impl Iterator<Item = Kind> {
        let is_daily = self.plan.protocol == Protocol::Daily;
        let has_one = |kind: &Kind| matches!(kind, Kind::Logistic | Kind::SessionLogistic);
        self.request.kinds().into_iter().filter(has_one).filter(move |_| is_daily)
    }

    fn compare_lookbacks(&self, kind: Kind, trials: &mut [Trial]) {
        let mut losses: Vec<_> = trials.iter().map(|_| Some(Losses::new(self.test))).collect();
        for (place, lookback) in LOOKBACKS.into_iter().enumerate() {
            let scored = self.predict(kind, Some(lookback), trials).into_values();
            for ((trial, losses), scored) in trials.iter().zip(&mut losses).zip(scored) {
                match (losses.as_mut(), scored) {
                    (Some(losses), Ok(scored)) => {
                        losses.add(place, self.test, &scored, &trial.labels)
                    }
                    _ => *losses = None,
                }
            }
        }
        for (trial, losses) in trials.iter_mut().zip(losses) {
            trial.lookbacks.extend(losses.map(|losses| losses.curve(kind, self.request.seed)));
        }
    }

    /// One result for each of `trials`, which are sorted by name.
    fn predict(&self, kind: Kind, lookback: Option<Span>, trials: &[Trial]) -> ScoredGoals {
        if trials.is_empty() {
            return ScoredGoals::new();
        }
        let thin = (self.plan.protocol == Protocol::Users).then_some(USERS_MIN_CONVERTERS);
        let options = Options {
            kind,
            goals: trials.iter().map(|trial| trial.name.clone()).collect(),
            lookback,
            horizon: Some(self.plan.horizon),
            min_converters: self.request.min_converters.or(thin),
            seed: self.request.seed,
            ..Options::default()
        };
        let runs = self.request.kinds().len() + LOOKBACKS.len() * self.lookback_kinds().count();
        let done = self.runs_done.replace(self.runs_done.get() + 1);
        let progress = |share| (self.progress)((done as f64 + share) / runs as f64);
        predict(self.test, self.plan, &options, &progress)
    }
}
