//! Makes log-odds right for the most recent weeks, and measures how right they are.

use rayon::prelude::*;

use super::intervals::Draws;
use super::metrics::{Prediction, Ranking};
use super::moments::{Moment, converters, weigh_by_people};
use super::solver::{Design, Row, Target, solve};
use super::split::Split;
use super::study::Study;
use crate::domain::time::{DAY, Millis};
use crate::model::calibration::{Calibration, KNOTS};
use crate::model::curves::sigmoid;
use crate::model::{Phase, Quality, RawScorer};

const MIN_HALF_LIFE: Millis = 7 * DAY;
/// A rate measured on fewer converters is more noise than drift.
const RECENT_CONVERTERS: f32 = 50.0;
/// Just enough to keep an intercept finite when nobody converts.
pub(super) const INTERCEPT_RIDGE: f64 = 0.01;
const TOLERANCE: f64 = 1e-4;

/// A moment, with a predictor's log-odds for it.
pub(super) type Scored<'a> = (Moment<'a>, f64);

pub(super) fn score<'a>(
    study: &Study<'a>,
    moments: Vec<Moment<'a>>,
    scorer: &RawScorer,
    goal: usize,
) -> Vec<Scored<'a>> {
    moments
        .into_par_iter()
        .map(|moment| (moment, scorer.logit(&moment.timeline(study), goal)))
        .collect()
}

/// Makes older moments count for less. They halve each week, or more slowly where conversions are
/// few. The weights must be by people.
pub(super) fn favour_recent(moments: &mut [Moment<'_>]) {
    let latest = moments.iter().map(|moment| moment.at).max().unwrap_or(0);
    let converting = moments.iter().filter(|moment| moment.target.converts);
    let mut ages: Vec<_> =
        converting.map(|moment| (latest - moment.at, moment.target.weight)).collect();
    ages.sort_by_key(|&(age, _)| age);
    let mut passed = 0.0;
    let enough = ages.iter().find(|(_, weight)| {
        passed += weight;
        passed >= RECENT_CONVERTERS
    });
    let Some(&(age, _)) = enough else { return };
    let half_life = age.max(MIN_HALF_LIFE) as f32;
    for moment in moments {
        moment.target.weight *= (-((latest - moment.at) as f32) / half_life).exp2();
    }
}

/// One phase's moments, weighted by people and in favour of the recent ones.
fn weighed<'a>(scored: &[Scored<'a>], phase: Phase) -> impl Iterator<Item = Scored<'a>> {
    let (mut moments, logits): (Vec<_>, Vec<_>) =
        scored.iter().filter(|(moment, _)| moment.phase == phase).copied().unzip();
    weigh_by_people(&mut moments);
    favour_recent(&mut moments);
    moments.into_iter().zip(logits)
}

/// What to add to each target's log-odds so that they predict as many conversions as there are.
pub(super) fn level(logits: impl Iterator<Item = (Target, f64)>) -> f64 {
    let mut design = Design::new(1, 0);
    for (target, logit) in logits {
        design.push(Row { dense: &[1.0], cells: &[], target: target.shifted(logit as f32) });
    }
    solve(&design, &[INTERCEPT_RIDGE], &[0.0], TOLERANCE)[0]
}

/// Fits each knot's line as a step from the knot before, with a ridge on the steps. So a knot with
/// few conversions follows its neighbours, and with few at all the slope stays near 1.
pub(super) fn calibration(scored: &[Scored<'_>]) -> Calibration {
    const LINES: usize = KNOTS.len();
    let converting = scored.iter().filter(|(moment, _)| moment.target.converts);
    // Lines turn about this point, so that a slope does not move the level.
    let pivot =
        converting.clone().map(|(_, raw)| raw).sum::<f64>() / converting.count().max(1) as f64;
    let mut design = Design::new(2 * LINES, 0);
    for phase in Phase::BOTH {
        for (Moment { idle, target, .. }, raw) in weighed(scored, phase) {
            let mut dense = [0.0; 2 * LINES];
            for (knot, share) in Calibration::blend(idle) {
                dense[..=knot].iter_mut().for_each(|step| *step += share);
                dense[LINES..=LINES + knot]
                    .iter_mut()
                    .for_each(|step| *step += share * (raw - pivot) as f32);
            }
            design.push(Row { dense: &dense, cells: &[], target: target.shifted(raw as f32) });
        }
    }
    let mut ridge = [[0.5; LINES], [20.0; LINES]];
    (ridge[0][0], ridge[1][0]) = (0.1, 4.0);
    let steps = solve(&design, ridge.as_flattened(), &[0.0; 2 * LINES], TOLERANCE);
    let shift = |knot: usize| steps[..=knot].iter().sum::<f64>();
    let turn = |knot: usize| steps[LINES..=LINES + knot].iter().sum::<f64>();
    Calibration {
        intercepts: std::array::from_fn(|knot| (shift(knot) - turn(knot) * pivot) as f32),
        slopes: std::array::from_fn(|knot| (1.0 + turn(knot)) as f32),
    }
}

/// How the log-odds do on their moments. `None` unless some convert and some do not.
pub(super) fn quality(scored: &[Scored<'_>], calibration: Option<&Calibration>) -> Option<Quality> {
    let predictions = scored.iter().map(|&(Moment { idle, target, .. }, raw)| {
        let logit = calibration.map_or(raw, |calibration| calibration.apply(raw, idle));
        Prediction::of(target, sigmoid(logit + f64::from(target.offset)))
    });
    let metrics = Ranking::new(predictions).metrics(Draws::ONCE);
    metrics.auc.is_finite().then(|| Quality {
        converters: converters(scored.iter().map(|(moment, _)| moment)),
        auc: metrics.auc,
        log_loss: metrics.log_loss,
        constant_log_loss: metrics.constant_log_loss(),
        predicted_over_observed: metrics.predicted_over_observed(),
    })
}

/// How the log-odds do on the most recent moments, once calibrated on those before them.
pub(super) fn calibrated_quality(scored: &[Scored<'_>], split: Split) -> Option<Quality> {
    let part = |is_in: fn(Split, &Moment<'_>) -> bool| -> Vec<_> {
        scored.iter().copied().filter(|(moment, _)| is_in(split.most_recent(), moment)).collect()
    };
    quality(&part(Split::is_later), Some(&calibration(&part(Split::is_earlier))))
}

/// Moves each phase's lines to the recent conversion rate. Fitting makes a model too sure of the
/// people that it saw but hardly moves its mean, so this can count everyone.
pub(super) fn levelled(
    mut calibration: Calibration,
    everyone: &[Scored<'_>],
    session_gap: Millis,
) -> Calibration {
    let shifts = Phase::BOTH.map(|phase| {
        let calibrated =
            |(moment, raw): Scored<'_>| (moment.target, calibration.apply(raw, moment.idle));
        level(weighed(everyone, phase).map(calibrated))
    });
    for (intercept, idle) in calibration.intercepts.iter_mut().zip(KNOTS) {
        *intercept += shifts[Phase::after(idle, session_gap) as usize] as f32;
    }
    calibration
}
