//! Trains the second paper's models.
//!
//! A network takes too long to fit twice, so a quarter of the people are held out, and it is
//! calibrated and judged on those.

pub mod descent;
pub mod example;
mod svm;
mod vocabulary;

use candle_core::bail;

use self::example::{Budget, Example, targets};
pub use self::vocabulary::history_warning;
use super::Refusal;
use super::calibrate::{calibrated_quality, calibration, levelled, score};
use super::moments::{FOR_JUDGING, Sample, thinned};
use super::run::{Fitted, Run, Task};
use super::solver::class_weights;
use super::split::Split;
use super::study::Study;
use crate::domain::dataset::Person;
use crate::domain::site::DEFAULT_LOOKBACK;
use crate::model::sequence::{Layers, Method, Predictor, Reader};
use crate::model::{self, Kind, RawScorer};

const LEARNING: Budget = Budget { examples: 80_000, bytes: 96 << 20 };
const CHECKING: Budget = Budget { examples: 20_000, bytes: 16 << 20 };
/// A network learns as if there were at most so many other examples for each that converts.
const OTHERS_PER_CONVERTER: f64 = 5.0;
/// To calibrate on. More would only take longer to score.
const MOMENTS_PER_STRATUM: usize = 10_000;

pub(super) fn train<'a>(
    run: &Run<'a>,
    tasks: &[Task<'a>],
    progress: &dyn Fn(f64),
) -> Result<Fitted, Refusal> {
    // Bits from the middle of the key, since other samples of people use its ends.
    let is_held_out = |person: &Person| person.key >> 28 & 3 == 0;
    let (learners, held_out) =
        (run.study.among(|person| !is_held_out(person)), run.study.among(is_held_out));
    let fitted = fit(run, &learners, &held_out, tasks, &|share| progress(0.8 * share));
    let predictor =
        model::Predictor::Sequence(fitted.map_err(|error| Refusal::Failed(error.to_string()))?);
    let scorer = RawScorer::new(&predictor, &tasks[0].name, run.study.dataset.names().clone());
    let judge = |(goal, task): (usize, &Task<'a>)| {
        progress(0.8 + 0.2 * goal as f64 / tasks.len() as f64);
        let scored =
            |moments| score(&run.study, thinned(moments, MOMENTS_PER_STRATUM), &scorer, goal);
        let moments = Sample::draw(&held_out, &[task.symbol], FOR_JUDGING).moments;
        let split = Split::of(&moments, held_out.horizon);
        let (unseen, everyone) = (scored(&moments), scored(&task.sample.moments));
        let served = levelled(calibration(&unseen), &everyone, run.study.settings().session_gap.0);
        (Some(served), calibrated_quality(&unseen, split))
    };
    Ok(Fitted { goals: tasks.iter().enumerate().map(judge).collect(), predictor })
}

/// Fits one predictor for `tasks` to `learners`. `held_out` only says when to stop, or which cost.
fn fit(
    run: &Run<'_>,
    learners: &Study<'_>,
    held_out: &Study<'_>,
    tasks: &[Task<'_>],
    progress: &dyn Fn(f64),
) -> candle_core::Result<Predictor> {
    let goals: Vec<_> = tasks.iter().map(|task| task.name.clone()).collect();
    let symbols: Vec<_> = tasks.iter().map(|task| task.symbol).collect();
    let lookback = run.lookback.unwrap_or(DEFAULT_LOOKBACK);
    let vocabulary = vocabulary::choose(&run.study, &run.inventory, lookback);
    let reader = Reader::new(vocabulary.clone(), &goals, run.study.dataset.names().clone());
    let mut examples = example::draw(learners, &symbols, &reader, LEARNING);
    let mut checks = example::draw(held_out, &symbols, &reader, CHECKING);
    if examples.is_empty() || checks.is_empty() {
        bail!("there are too few users to hold some out; collect more, or train a logistic model")
    }

    let (signals, rng) = (vocabulary.size(), &mut learners.rng());
    let method = if run.kind == Kind::Svm {
        Method::Svm(svm::fit(signals, &examples, &checks, rng))
    } else {
        let scale = rebalance(&mut examples, &mut checks);
        let layers = Layers { signals, goals: goals.len(), attends: run.kind == Kind::Attention };
        Method::Network(
            descent::fit(layers, &examples, &checks, rng, progress)?.shifted(scale.ln())?,
        )
    };
    Ok(Predictor { vocabulary, goals, method })
}

/// Scales down the weight of not converting, which would otherwise swamp every batch. That only
/// divides all odds by the scale, which is returned.
fn rebalance(examples: &mut [Example], checks: &mut [Example]) -> f64 {
    let odds = |goal| {
        let [others, converters] = class_weights(targets(examples, goal));
        converters / others
    };
    let highest = (0..examples[0].targets.len()).map(odds).fold(0.0, f64::max);
    let scale = (highest * OTHERS_PER_CONVERTER).clamp(1e-6, 1.0);
    let all = examples.iter_mut().chain(checks).flat_map(|example| &mut example.targets);
    all.filter(|target| !target.converts).for_each(|target| target.weight *= scale as f32);
    scale
}
