//! What the sequence models learn from.

use std::sync::Arc;

use crate::model::sequence::Input;

/// One person at one moment.
#[derive(Clone, Debug)]
pub struct Example {
    pub input: Arc<Input>,
    /// One for each goal.
    pub labels: Vec<Label>,
}

#[derive(Clone, Copy, Debug)]
pub struct Label {
    /// Within the horizon after the moment.
    pub converted: bool,
    pub weight: f32,
}

/// The weight of the examples that do not convert for a goal, and of those that do.
pub fn class_weights(examples: &[Example], goal: usize) -> [f64; 2] {
    let mut sums = [0.0; 2];
    for label in examples.iter().map(|example| example.labels[goal]) {
        sums[usize::from(label.converted)] += f64::from(label.weight);
    }
    sums
}
