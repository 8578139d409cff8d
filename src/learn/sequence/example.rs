//! What the sequence models learn from.

use std::sync::Arc;

use rand::seq::SliceRandom;

use crate::domain::names::Symbol;
use crate::learn::moments::{FOR_FITTING, Moment, Sample, follows, weigh_phases_by_people};
use crate::learn::solver::Target;
use crate::learn::study::Study;
use crate::model::sequence::{Input, Reader};

/// One person at one moment.
#[derive(Clone, Debug)]
pub struct Example {
    pub input: Arc<Input>,
    /// One for each goal.
    pub targets: Vec<Target>,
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
    moments.shuffle(&mut study.rng());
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
    let is_within_horizon = |time| follows(time, moment.at, study.horizon);
    let target = |&goal| Target {
        converts: events.conversions_of(goal).any(is_within_horizon),
        ..moment.target
    };
    Example {
        input: Arc::new(reader.read(&moment.timeline(study))),
        targets: goals.iter().map(target).collect(),
    }
}

pub fn targets(examples: &[Example], goal: usize) -> impl Iterator<Item = Target> {
    examples.iter().map(move |example| example.targets[goal])
}
