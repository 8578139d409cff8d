//! Copying one site out of the store, to learn from.

use super::Store;
use super::links::Links;
use super::record::Record;
use crate::domain::dataset::{Dataset, Part, Person};
use crate::domain::history::{History, OwnedHistory};
use crate::domain::stable_hash;
use crate::domain::time::Millis;
use crate::domain::timeline::TimelineReader;

/// The share of people to copy. Each one copied stands for those left out.
#[derive(Clone, Copy, Debug)]
pub struct Sampling {
    pub converters: f64,
    pub others: f64,
}

impl Sampling {
    pub const EVERYONE: Self = Self { converters: 1.0, others: 1.0 };

    /// How many people this one stands for; `None` if they are left out.
    pub(super) fn weight(
        self,
        reader: &TimelineReader,
        user: &str,
        parts: &[(Millis, History<'_>)],
    ) -> Option<f32> {
        let converts = parts.iter().any(|(_, history)| {
            !history.conversions.is_empty()
                || history.views.iter().any(|view| reader.converts(view.symbol()))
        });
        let share = if converts { self.converters } else { self.others };
        // Not drawn from the key, which training and backtests draw from too.
        let is_drawn =
            share >= 1.0 || (stable_hash(&["sample", user]) as f64) < share * u64::MAX as f64;
        is_drawn.then(|| share.min(1.0).recip() as f32)
    }
}

impl Store {
    /// `reader` is over this store's names for its site.
    pub fn dataset(&self, reader: TimelineReader, sampling: Sampling) -> Dataset {
        let hold = reader.names.hold();
        let people = self.people(&reader, sampling);
        Dataset::new(reader, hold, people)
    }

    /// Their symbols stay good only under a hold that was taken before this call.
    pub fn people(&self, reader: &TimelineReader, sampling: Sampling) -> Vec<Person> {
        let (site, mut people) = (self.site(&reader.site.name).id, Vec::new());
        let mut offer = |user: &str, parts: &[(Millis, History<'_>)]| {
            if let Some(weight) = sampling.weight(reader, user, parts) {
                let part =
                    |&(linked_at, history)| Part { linked_at, history: OwnedHistory::new(history) };
                let parts = parts.iter().map(part).collect();
                people.push(Person { key: stable_hash(&[user]), weight, parts });
            }
        };
        let mut linked_users = Vec::new();
        for stripe in self.users.all() {
            self.users.scan(stripe, |record: &Record| {
                match record.histories().find(|&(known, ..)| known == site) {
                    Some((_, history, false)) => offer(record.id(), &[(Millis::MIN, history)]),
                    Some(_) if Links::All.owner(record, site).is_none() => {
                        linked_users.push(record.id().to_owned());
                    }
                    _ => {}
                }
            });
            for user in linked_users.drain(..) {
                let members = self.members(&user, site, Links::All, usize::MAX);
                let parts = members.iter().map(|m| (m.linked_at, m.record.history(site)));
                offer(&user, &parts.collect::<Vec<_>>());
            }
        }
        people
    }
}
