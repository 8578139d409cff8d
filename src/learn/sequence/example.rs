//! What the sequence models learn from.

use std::sync::Arc;

use rand::seq::SliceRandom;

use crate::domain::names::Symbol;
use crate::learn::moments::{FOR_FITTING, Moment, Sample, weigh_phases_by_people};
use crate::learn::study::Study;
use crate::model::sequence::{Input, Reader};

/// One person at one moment.
#[derive(Clone, Debug)]
pub struct Example {
    pub input: Arc<Input>,
    /// One for each goal.
    pub labels: Vec<Label>,
    /// Added to the logits, for the days that are missing from its horizon.
    pub offset: f32,
}

#[derive(Clone, Copy, Debug)]
pub struct Label {
    /// Within the horizon after the moment.
    pub converted: bool,
    pub weight: f32,
}

/// Limits on one set of examples, which bound the time and memory of training.
#[derive(Clone, Copy)]
pub struct Budget {
    pub examples: usize,
    pub bytes: usize,
}

/// Examples in random order. Their weights give each goal its true odds.
pub fn draw(study: &Study<'_>, goals: &[Symbol], reader: &Reader, budget: Budget) -> Vec<Example> {
    let mut moments = Sample::draw(study, goals, FOR_FITTING).moments;
    weigh_phases_by_people(&mut moments);
    moments.shuffle(&mut study.random());
    let mut bytes = 0;
    let examples = moments.iter().map(|moment| example(study, moment, goals, reader));
    let affordable = examples.take(budget.examples).take_while(|example| {
        bytes += example.input.bytes();
        bytes <= budget.bytes
    });
    affordable.collect()
}

fn example<'a>(
    study: &Study<'a>,
    moment: &Moment<'a>,
    goals: &[Symbol],
    reader: &Reader,
) -> Example {
    let events = study.events(moment.person);
    let within_horizon = |time| moment.at < time && time <= moment.at + study.horizon;
    let label = |&goal| Label {
        converted: events.conversions_of(goal).any(within_horizon),
        weight: moment.target.weight,
    };
    Example {
        input: Arc::new(reader.read(&moment.timeline(study))),
        labels: goals.iter().map(label).collect(),
        offset: moment.target.offset,
    }
}

/// The weight of the examples that do not convert for a goal, and of those that do.
pub fn class_weights(examples: &[Example], goal: usize) -> [f64; 2] {
    let mut sums = [0.0; 2];
    for label in examples.iter().map(|example| example.labels[goal]) {
        sums[usize::from(label.converted)] += f64::from(label.weight);
    }
    sums
}
