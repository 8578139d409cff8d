//! The second paper's models, which read a person's days: `svm`, `lstm` and `attention`.
//!
//! A `reader` turns a timeline into an `input`, by the model's `vocabulary`. The `network` is candle
//! code around two kinds of custom operation, `recurrence` and `pooling`.

mod attention;
mod cell;
mod input;
mod network;
mod pooling;
mod predictor;
mod reader;
mod recurrence;
mod row;
mod scorer;
mod tensor;
mod timing;
mod vocabulary;

pub use self::input::{GOAL_FEATURES, Input};
pub use self::network::{Layers, Network, Weights};
pub use self::predictor::{Method, Predictor, PredictorError, Svm};
pub use self::reader::{Reader, Source};
pub use self::scorer::Scorer;
pub use self::vocabulary::{Signal, Vocabulary};
