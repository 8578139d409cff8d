//! From a predictor's raw log-odds to those of a conversion within the horizon from now.
//!
//! The same history means much less a week after the last view than a minute after it, so the
//! line that maps one to the other changes with the idle time.

use serde::{Deserialize, Serialize};

use super::curves::soft_log;
use crate::domain::time::{DAY, HOUR, MINUTE, Millis};

/// The idle times that have a line of their own. Between two of them the lines are blended.
pub const KNOTS: [Millis; 8] =
    [0, 2 * MINUTE, 10 * MINUTE, HOUR, 12 * HOUR, 3 * DAY, 10 * DAY, 30 * DAY];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Calibration {
    pub intercepts: [f32; KNOTS.len()],
    pub slopes: [f32; KNOTS.len()],
}

impl Calibration {
    pub fn apply(&self, raw: f64, idle: Millis) -> f64 {
        let line =
            |knot: usize| f64::from(self.intercepts[knot]) + f64::from(self.slopes[knot]) * raw;
        Self::blend(idle).iter().map(|&(knot, share)| f64::from(share) * line(knot)).sum()
    }

    /// The knots on either side of `idle`, each with its share.
    pub fn blend(idle: Millis) -> [(usize, f32); 2] {
        let above = KNOTS.partition_point(|&knot| knot <= idle).clamp(1, KNOTS.len() - 1);
        let place = |time: Millis| soft_log(time.max(0) as f32 / MINUTE as f32);
        let (low, high) = (place(KNOTS[above - 1]), place(KNOTS[above]));
        let share = ((place(idle) - low) / (high - low)).clamp(0.0, 1.0);
        [(above - 1, 1.0 - share), (above, share)]
    }

    pub(super) fn is_valid(&self) -> bool {
        self.intercepts.iter().chain(&self.slopes).all(|value| value.is_finite())
    }
}
