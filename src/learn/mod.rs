//! From a dataset to models.
//!
//! A [`study::Study`] is the data that a run may see, and [`moments`] are its examples. [`train`]
//! fits a kind to them, calibrates it and tabulates its percentiles.

pub mod backtest;
pub mod best;
mod calibrate;
mod coverage;
pub mod intervals;
mod inventory;
mod linear;
pub mod metrics;
pub mod moments;
mod options;
mod refusal;
mod run;
pub mod sequence;
pub mod solver;
mod split;
pub mod study;
mod train;
mod wanted;

pub use self::linear::LOOKBACKS;
pub use self::options::Options;
pub use self::refusal::Refusal;
pub use self::train::{Outcome, train};
pub use self::wanted::Wanted;
