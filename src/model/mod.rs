//! The model kinds, their file, and scoring with them. Nothing here does I/O.

pub mod calibration;
pub mod curves;
mod explanation;
mod file;
mod kind;
pub mod linear;
mod percentiles;
mod phase;
mod quality;
mod scorer;
pub mod sequence;

use serde::{Deserialize, Serialize};

use self::calibration::Calibration;
pub use self::explanation::{AttendedDay, Contribution, Explanation, Subject};
pub use self::file::{FileError, MAX_FILE_BYTES, short_hash};
pub use self::kind::Kind;
use self::linear::Linear;
pub use self::percentiles::Percentiles;
pub use self::phase::{Phase, idle};
pub use self::quality::{Quality, Shortfall};
pub use self::scorer::{RawScorer, Scorer};
use crate::domain::names::{Names, Symbol};
use crate::domain::pattern::Patterns;
use crate::domain::time::{Millis, Span};

/// It holds no time of training, so that the same input and seed give the same bytes.
#[derive(Clone, Debug)]
pub struct Model {
    /// The first eight hex digits of the file's SHA-256.
    pub version: String,
    pub site: String,
    pub kind: Kind,
    /// The time of the last event that it learned from.
    pub data_until: Millis,
    pub settings: Settings,
    /// One, but for an `attention` model.
    pub goals: Vec<Goal>,
    pub predictor: Predictor,
}

#[derive(Clone, Debug)]
pub enum Predictor {
    Linear(Linear),
    Sequence(sequence::Predictor),
}

/// What training was asked for, which retraining repeats.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    pub horizon: Span,
    /// Absent when training chose it. [`Model::lookback`] is the one in use.
    pub fixed_lookback: Option<Span>,
    /// Those given to training beside the site's own. Whoever scores applies them too.
    pub conversion_urls: Patterns,
    pub seed: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Goal {
    pub name: String,
    pub percentiles: Percentiles,
    /// Absent when the predictor's own log-odds are those of a conversion within the horizon.
    pub calibration: Option<Calibration>,
    /// Absent when nobody converts in the later data.
    pub quality: Option<Quality>,
    pub training: Training,
}

/// What training found in the data.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Training {
    /// The users who convert in the examples.
    pub converters: usize,
    pub missing_days: usize,
    /// Pages, and sections ending in `*`, that almost always accompany a conversion. They get no weight.
    pub thank_you_pages: Vec<String>,
    /// Actions that do the same.
    pub thank_you_actions: Vec<String>,
}

impl Model {
    /// The look-back of the papers' features for this model's goals.
    pub fn lookback(&self) -> Span {
        match &self.predictor {
            Predictor::Linear(linear) => linear.definition.lookback,
            Predictor::Sequence(predictor) => predictor.vocabulary.lookback,
        }
    }

    pub fn goal(&self, name: &str) -> Option<&Goal> {
        self.goals.iter().find(|goal| goal.name == name)
    }
}

/// A full table cannot hold the goal, so no conversion has it; nor has any the last symbol.
fn goal_symbol(names: &Names, goal: &str) -> Symbol {
    names.goals.pin(goal).unwrap_or(Symbol::new(u32::MAX))
}
