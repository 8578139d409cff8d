//! From one goal's predictions to its result and verdict.

use super::drivers::drivers;
use super::predict::Scored;
use super::results::{GoalResult, KindRefusal, LookbackCurve, ModelResult, Verdict};
use super::segments::{Contest, converters};
use super::stand_ins::StandIns;
use super::test_set::TestSet;
use crate::domain::names::Symbol;
use crate::learn::intervals::{Draws, estimate};
use crate::learn::metrics::Ranking;
use crate::model::{Kind, Predictor};

/// With fewer, resampling understates how much is chance.
pub const MIN_CONVERTERS: usize = 30;
const CALIBRATION_BINS: usize = 8;
/// In thousandths, and closer where the curve is steep.
const GAIN_REACHES: [u16; 24] = [
    1, 2, 5, 10, 15, 20, 30, 40, 50, 75, 100, 125, 150, 200, 250, 300, 350, 400, 500, 600, 700,
    800, 900, 1000,
];

/// One goal with what each kind of model made of it.
pub struct Trial {
    pub name: String,
    pub goal: Symbol,
    pub labels: Vec<bool>,
    /// By the model's name, in the order asked for.
    pub scored: Vec<(&'static str, Scored)>,
    pub refusals: Vec<KindRefusal>,
    pub lookbacks: Vec<LookbackCurve>,
}

impl Trial {
    /// Fails, with the reason, when there is nothing to test the goal on.
    pub fn new(test: &TestSet<'_>, name: &str) -> Result<Self, String> {
        let goal = test.dataset.names().goals.find(name);
        let goal = goal.ok_or("the log has no conversion with this goal; check its spelling")?;
        let labels = test.labels(goal);
        if !labels.contains(&true) {
            return Err("no tested user converts; use a longer log or an earlier --split".into());
        }
        let (scored, refusals, lookbacks) = Default::default();
        Ok(Self { name: name.to_owned(), goal, labels, scored, refusals, lookbacks })
    }

    pub fn scored_by(&self, kind: Kind) -> Option<&Scored> {
        self.scored.iter().find(|(name, _)| *name == kind.name()).map(|(_, scored)| scored)
    }

    /// Fails, with the reason, when no kind was trained.
    pub fn judge(
        &self,
        test: &TestSet<'_>,
        stand_ins: &StandIns<'_>,
        seed: u64,
    ) -> Result<GoalResult, String> {
        let rank =
            |scored: &Scored| Ranking::new(test.predictions(&scored.probabilities, &self.labels));
        let Some(&(model, ref scored)) = self.scored.first() else {
            return Err(format!("in the part of the log to train on, {}", self.refusals[0].reason));
        };
        let (ranking, labels) = (&rank(scored), &self.labels);
        let contest = Contest { test, goal: self.goal, labels, scored, ranking, seed };
        let measure = |(name, scored): &(&'static str, Scored)| {
            measure(name, scored, &rank(scored), test.people.len(), seed)
        };
        let [pages, features] = drivers(test, scored);
        let result = GoalResult {
            goal: self.name.clone(),
            verdict: Verdict::TooFewConverters,
            examples: ranking.predictions().map(|prediction| prediction.weight).sum(),
            converting_examples: ranking.converters(Draws::ONCE),
            converters: converters(ranking.predictions()).len(),
            model,
            models: self.scored.iter().map(measure).collect(),
            refusals: self.refusals.clone(),
            constant_log_loss: ranking.metrics(Draws::ONCE).constant_log_loss(),
            lookbacks: self.lookbacks.clone(),
            segments: contest.segments(self.scored_by(Kind::SessionLogistic), stand_ins),
            gains: GAIN_REACHES.map(|reach| ranking.gain(f64::from(reach) / 1000.0)).into(),
            calibration: ranking.calibration(CALIBRATION_BINS),
            pages,
            features,
        };
        Ok(GoalResult { verdict: verdict(&result), ..result })
    }
}

fn measure(
    name: &'static str,
    scored: &Scored,
    ranking: &Ranking,
    people: usize,
    seed: u64,
) -> ModelResult {
    let [auc, average_precision, log_loss, predicted_over_observed] =
        estimate(people, seed, |draws| {
            let metrics = ranking.metrics(draws);
            [
                metrics.auc,
                metrics.average_precision,
                metrics.log_loss,
                metrics.predicted_over_observed(),
            ]
        });
    let model = scored.folds[0].scorer.model();
    ModelResult {
        model: name,
        kind: model.kind,
        lookback: matches!(model.predictor, Predictor::Linear(_)).then(|| model.lookback()),
        auc,
        average_precision,
        log_loss,
        predicted_over_observed,
    }
}

fn verdict(result: &GoalResult) -> Verdict {
    match result.best_rule() {
        _ if result.converters < MIN_CONVERTERS => Verdict::TooFewConverters,
        None => Verdict::NoRuleToCompare,
        Some((_, equal)) if equal.lift.low > 1.0 => Verdict::Better,
        Some((_, equal)) if equal.lift.high < 1.0 => Verdict::Worse,
        Some(_) => Verdict::NoClearDifference,
    }
}
