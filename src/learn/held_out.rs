//! Calibrates and judges the sequence kinds on people that they were not fitted on.
//!
//! A network takes too long to fit twice, so a quarter of the people are held out instead.

use super::Refusal;
use super::calibrate::{calibrated_quality, calibration, levelled, score};
use super::moments::{Sample, thinned};
use super::sequence::fit;
use super::split::Split;
use super::train::{Fitted, Run, Task};
use crate::domain::dataset::Person;
use crate::model::{Predictor, RawScorer};

/// Fewer moments than the logistic kinds draw, since each takes far longer to score.
const PER_CONVERSION: f64 = 3.0;
const MOMENTS_PER_STRATUM: usize = 10_000;

pub(super) fn sequence<'a>(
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
        Predictor::Sequence(fitted.map_err(|error| Refusal::Failed(error.to_string()))?);
    let scorer = RawScorer::new(&predictor, &tasks[0].name, run.study.dataset.names().clone());
    let judge = |(goal, task): (usize, &Task<'a>)| {
        progress(0.8 + 0.2 * goal as f64 / tasks.len() as f64);
        let scored =
            |moments| score(&run.study, thinned(moments, MOMENTS_PER_STRATUM), &scorer, goal);
        let moments = Sample::draw(&held_out, &[task.symbol], PER_CONVERSION).moments;
        let split = Split::of(&moments, held_out.horizon);
        let (unseen, everyone) = (scored(&moments), scored(&task.sample.moments));
        let served = levelled(calibration(&unseen), &everyone, run.study.settings().session_gap.0);
        (Some(served), calibrated_quality(&unseen, split))
    };
    Ok(Fitted { goals: tasks.iter().enumerate().map(judge).collect(), predictor })
}
