//! From a dataset to models.
//!
//! A [`study::Study`] is the data that a run may see, and [`moments`] are its examples. [`train`]
//! fits a kind to them, calibrates it and tabulates its percentiles.

pub mod backtest;
pub mod best;
mod calibrate;
pub mod census;
pub mod coverage;
mod exposure;
mod held_out;
mod linear;
pub mod metrics;
pub mod moments;
mod refusal;
pub mod sequence;
pub mod solver;
mod split;
pub mod study;
mod train;
mod wanted;

pub use self::refusal::Refusal;
pub use self::train::{Options, Outcome, train};
pub use self::wanted::Wanted;
