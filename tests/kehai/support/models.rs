//! Training a model, and asking it about one user.

use std::sync::Arc;

use kehai::domain::dataset::Dataset;
use kehai::domain::event::RawEvent;
use kehai::domain::time::Millis;
use kehai::domain::timeline::Timeline;
use kehai::learn::{Options, Refusal, train};
use kehai::model::{Model, Scorer};

use super::{NOW, people};

/// The first goal's model.
pub fn attempt(dataset: &Dataset, options: &Options<'_>) -> Result<Arc<Model>, Refusal> {
    train(dataset, options, &|_| {}).remove(0).result
}

pub fn trained(events: &[RawEvent<'_>], options: &Options<'_>) -> Arc<Model> {
    attempt(&people(events), options).unwrap()
}

/// Asks about one user, whose names have other symbols than they had in training.
pub fn ask<T>(
    model: &Arc<Model>,
    events: &[RawEvent<'_>],
    idle: Millis,
    question: impl Fn(&Scorer, &Timeline<'_>) -> T,
) -> T {
    let dataset = people(events);
    let scorer = Scorer::new(model.clone(), dataset.names().clone());
    question(&scorer, &dataset.timeline(&dataset.people[0], NOW + idle))
}

pub fn probability(model: &Arc<Model>, events: &[RawEvent<'_>], idle: Millis) -> f64 {
    ask(model, events, idle, |scorer, timeline| scorer.probability(timeline, 0))
}
