//! From a dataset to models.

pub mod metrics;
pub mod sequence;
