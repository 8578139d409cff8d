//! How good a model is, and whether that is good enough to publish with nobody watching.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::Goal;

/// Fewer converters can neither show that a model works nor that it does not.
const MIN_CONVERTERS: usize = 5;
const CALIBRATED: RangeInclusive<f64> = 0.5..=2.0;

/// How a model like this one did on later data that it was not fitted on.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Quality {
    /// The users who convert in that data.
    pub converters: usize,
    pub auc: f64,
    pub log_loss: f64,
    /// The log loss of giving everyone that data's own conversion rate.
    pub constant_log_loss: f64,
    pub predicted_over_observed: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum Shortfall {
    #[error(
        "fewer than {MIN_CONVERTERS} users convert in the later data, too few to judge the model by"
    )]
    Unjudged,
    #[error("on later data the model predicts {0:.2} times the conversions that happened")]
    Miscalibrated(f64),
    #[error("on later data the model is no better than a constant rate")]
    NoBetterThanConstant,
}

impl Goal {
    /// Why retraining would not publish this goal's model.
    pub fn shortfall(&self) -> Option<Shortfall> {
        let Some(quality) = self.quality.filter(|quality| quality.converters >= MIN_CONVERTERS)
        else {
            return Some(Shortfall::Unjudged);
        };
        if !CALIBRATED.contains(&quality.predicted_over_observed) {
            return Some(Shortfall::Miscalibrated(quality.predicted_over_observed));
        }
        (quality.log_loss >= quality.constant_log_loss).then_some(Shortfall::NoBetterThanConstant)
    }
}
