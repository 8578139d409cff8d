//! One set of weights, fitted to one group of examples.

use std::ops::Range;

use crate::domain::time::DAY;
use crate::learn::calibrate::{INTERCEPT_RIDGE, calibration, favour_recent, level};
use crate::learn::moments::Moment;
use crate::learn::solver::{Design, Row, solve};
use crate::learn::study::Study;
use crate::model::linear::{Definition, Extractor, Recipe, Sink, Weights};

/// Each of the last weeks gets a column for its own rate while fitting, so that a sale or a
/// holiday is not put down to whatever else was common then.
const WEEKS: usize = 53;
const WEEK_RIDGE: f64 = 10.0;
/// Not tuned: flattening the idle curve would leave fresh and stale users both miscalibrated.
const IDLE_RIDGE: f64 = 1.0;
/// In examples' worth of log loss; differences this small are far below the noise.
const TOLERANCE: f64 = 0.02;

#[derive(Clone, Copy, Debug)]
pub(super) struct Ridge {
    pub(super) measures: f64,
    pub(super) columns: f64,
}

/// Moments, with their features.
pub(super) struct Examples<'m, 'a> {
    moments: &'m [Moment<'a>],
    design: Design,
    idle_measures: Range<usize>,
    needs_calibration: bool,
}

#[derive(Default)]
struct Features {
    measures: Vec<f32>,
    cells: Vec<(u32, f32)>,
}

impl Sink for Features {
    fn measure(&mut self, _: &'static str, _: f32, encoded: f32) {
        self.measures.push(encoded);
    }

    fn cell(&mut self, column: u32, encoded: f32) {
        self.cells.push((column, encoded));
    }
}

impl<'m, 'a> Examples<'m, 'a> {
    pub(super) fn new(
        study: &Study<'a>,
        goal: &str,
        definition: &Definition,
        moments: &'m [Moment<'a>],
    ) -> Self {
        let extractor = Extractor::new(definition, goal, study.dataset.names());
        let mut design = Design::new(definition.measures(), definition.columns() + WEEKS);
        let mut features = Features::default();
        for moment in moments {
            features.measures.clear();
            features.cells.clear();
            extractor.extract(&moment.timeline(study), &mut features);
            let week = ((study.last_moment() - moment.at).max(0) / (7 * DAY)) as usize;
            features.cell((definition.columns() + week.min(WEEKS - 1)) as u32, 1.0);
            design.push(Row {
                dense: &features.measures,
                cells: &features.cells,
                target: moment.target,
            });
        }
        let needs_calibration = definition.recipe == Recipe::Sessions;
        Self { moments, design, idle_measures: definition.idle_measures(), needs_calibration }
    }

    /// `start` is a fit to similar examples, which shortens the search.
    pub(super) fn fit(&self, ridge: Ridge, start: Option<&[f64]>) -> Vec<f64> {
        let (measures, width) = (self.design.dense_width(), self.design.width());
        let mut ridges = vec![ridge.columns; width];
        ridges[..measures].fill(ridge.measures);
        ridges[self.idle_measures.clone()].fill(IDLE_RIDGE);
        ridges[width - WEEKS..].fill(WEEK_RIDGE);
        ridges[0] = INTERCEPT_RIDGE;
        if let Some(start) = start {
            return solve(&self.design, &ridges, start, TOLERANCE);
        }
        let mut constant = vec![0.0; width];
        constant[0] = level(self.design.targets().iter().map(|&target| (target, 0.0)));
        // The solver scales itself where it starts, so a rough fit first repays its cost.
        let rough = solve(&self.design, &ridges, &constant, 1000.0 * TOLERANCE);
        solve(&self.design, &ridges, &rough, TOLERANCE)
    }

    /// The weighted log loss, at the best level: drift is corrected apart from what is tuned.
    pub(super) fn loss(&self, coefficients: &[f64]) -> f64 {
        let (targets, mut logits) = (self.design.targets(), self.logits(coefficients));
        if self.needs_calibration {
            let scored: Vec<_> = self.moments.iter().copied().zip(logits).collect();
            let lines = calibration(&scored);
            logits = scored.iter().map(|(moment, raw)| lines.apply(*raw, moment.idle)).collect();
        }
        let shift = level(targets.iter().copied().zip(logits.iter().copied()));
        let losses = targets.iter().zip(logits);
        losses
            .map(|(target, logit)| {
                f64::from(target.weight) * target.loss_and_slope(logit + shift).0
            })
            .sum()
    }

    /// The weights to serve. With `follows_drift`, they predict the latest examples' rate.
    pub(super) fn weights(&self, coefficients: &[f64], follows_drift: bool) -> Weights {
        let mut moments = self.moments.to_vec();
        if follows_drift {
            favour_recent(&mut moments);
        }
        let shift =
            level(moments.iter().map(|moment| moment.target).zip(self.logits(coefficients)));
        let narrow = |values: &[f64]| values.iter().map(|&value| value as f32).collect::<Vec<_>>();
        let (measures, columns) =
            coefficients[..coefficients.len() - WEEKS].split_at(self.design.dense_width());
        let mut measures = narrow(measures);
        measures[0] += shift as f32;
        Weights { measures, columns: narrow(columns), typical: narrow(&self.design.dense_means()) }
    }

    /// Without the weeks' own rates, which no later moment has.
    fn logits(&self, coefficients: &[f64]) -> Vec<f64> {
        let mut lasting = coefficients.to_vec();
        lasting[coefficients.len() - WEEKS..].fill(0.0);
        self.design.rows().map(|row| row.dot(&lasting)).collect()
    }
}
