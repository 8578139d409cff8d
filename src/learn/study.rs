//! The part of a dataset that one training run may see.

use std::borrow::Cow;
use std::collections::BTreeSet;

use foldhash::HashSet;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use super::Options;
use super::coverage::Coverage;
use crate::domain::dataset::{Dataset, Person};
use crate::domain::site::Settings;
use crate::domain::time::{LATEST, Millis};
use crate::domain::timeline::Timeline;

#[derive(Clone)]
pub struct Study<'a> {
    pub dataset: &'a Dataset,
    pub people: Vec<&'a Person>,
    pub coverage: Coverage,
    pub horizon: Millis,
    pub seed: u64,
    pub example_bytes: Option<usize>,
}

impl<'a> Study<'a> {
    /// `None` when there is no page view.
    pub fn new(dataset: &'a Dataset, options: &Options<'_>) -> Option<Self> {
        let is_chosen = |person: &&Person| options.people.is_none_or(|is_chosen| is_chosen(person));
        let people: Vec<_> = dataset.people.iter().filter(is_chosen).collect();
        let until = options.until.unwrap_or(LATEST);
        let coverage =
            Coverage::of(people.iter().map(|person| events_until(dataset, person, until)))?;
        let horizon = options.horizon.unwrap_or(dataset.site().settings.horizon).0;
        Some(Self {
            dataset,
            people,
            coverage,
            horizon,
            seed: options.seed,
            example_bytes: options.example_bytes,
        })
    }

    /// The same study of fewer people.
    pub fn among(&self, keep: impl Fn(&Person) -> bool) -> Self {
        Self {
            people: self.people.iter().copied().filter(|person| keep(person)).collect(),
            ..self.clone()
        }
    }

    pub fn settings(&self) -> &'a Settings {
        &self.dataset.site().settings
    }

    /// What the person did under any id, up to the end of the data.
    pub fn events(&self, person: &'a Person) -> Timeline<'a> {
        events_until(self.dataset, person, self.coverage.end)
    }

    /// The last moment whose horizon has ended.
    pub fn last_moment(&self) -> Millis {
        self.coverage.end - self.horizon
    }

    /// The goals that anyone converts for.
    pub fn goals(&self) -> BTreeSet<String> {
        let mut goals = HashSet::default();
        for person in &self.people {
            goals.extend(self.events(person).conversions.iter().map(|c| c.goal()));
        }
        goals.into_iter().map(|goal| self.dataset.names().goals.name(goal).to_string()).collect()
    }

    pub fn rng(&self) -> ChaCha8Rng {
        ChaCha8Rng::seed_from_u64(self.seed)
    }
}

fn events_until<'a>(dataset: &'a Dataset, person: &'a Person, until: Millis) -> Timeline<'a> {
    let mut events = dataset.whole(person);
    for entries in [&mut events.views, &mut events.actions, &mut events.topics] {
        keep_first(entries, |entry| entry.time() <= until);
    }
    keep_first(&mut events.conversions, |conversion| conversion.time() <= until);
    Timeline { at: until, ..events }
}

fn keep_first<T: Clone>(list: &mut Cow<'_, [T]>, is_early: impl Fn(&T) -> bool) {
    let count = list.partition_point(is_early);
    match list {
        Cow::Borrowed(all) => *all = &all[..count],
        Cow::Owned(all) => all.truncate(count),
    }
}
