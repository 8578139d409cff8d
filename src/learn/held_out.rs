//! Calibrates and judges the sequence kinds on people that they were not fitted on.
//!
//! A network takes too long to fit twice, so a quarter of the people are held out instead.

use super::Refusal;
use super::calibrate::{calibration, quality, score};
use super::moments::Sample;
use super::sequence::fit;
use super::split::Split;
use super::train::{Fitted, Run, Task};
use crate::domain::dataset::Person;
use crate::model::{Predictor, RawScorer};

/// Fewer moments than the logistic kinds draw, since each takes far longer to score.
const PER_CONVERSION: f64 = 3.0;

pub(super) fn sequence<'a>(
    run: &Run<'a>,
    tasks: &[Task<'a>],
    progress: &dyn Fn(f64),
) -> Result<Fitted, Refusal> {
    // Bits from the middle of the key, since other samples of people use its ends.
    let is_held_out = |person: &Person| person.key >> 28 & 3 == 0;
    let (learners, held_out) =
        (run.study.among(|person| !is_held_out(person)), run.study.among(is_held_out));
    let fitted = fit(run, &learners, &held_out, tasks, &|share| progress(0.9 * share));
    let predictor =
        Predictor::Sequence(fitted.map_err(|error| Refusal::Failed(error.to_string()))?);
    let scorer = RawScorer::new(&predictor, &tasks[0].name, run.study.dataset.names().clone());
    let judge = |(goal, task): (usize, &Task<'a>)| {
        let moments = Sample::draw(&held_out, &[task.symbol], PER_CONVERSION).moments;
        let split = Split::of(&moments, held_out.horizon);
        let scored = score(&held_out, moments, &scorer, goal);
        let earlier: Vec<_> =
            scored.iter().copied().filter(|(moment, _)| split.is_earlier(moment)).collect();
        let later: Vec<_> =
            scored.iter().copied().filter(|(moment, _)| split.is_later(moment)).collect();
        (Some(calibration(&scored)), quality(&later, Some(&calibration(&earlier))))
    };
    Ok(Fitted { goals: tasks.iter().enumerate().map(judge).collect(), predictor })
}
