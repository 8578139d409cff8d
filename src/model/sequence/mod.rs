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

pub use input::{GOAL_FEATURES, Input};
pub use network::{Layers, Network, Weights};
pub use predictor::{Method, Predictor, PredictorError, Svm};
pub use reader::{Reader, Source};
pub use scorer::Scorer;
pub use vocabulary::{Signal, Vocabulary};
