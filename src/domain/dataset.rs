//! A copy of one site's people, to learn from.

use std::sync::Arc;

use smallvec::SmallVec;

use super::history::{History, OwnedHistory, until};
use super::limits::LINKED_IDS_READ;
use super::names::{Hold, Names};
use super::pattern::{BadPattern, Patterns};
use super::site::Site;
use super::time::Millis;
use super::timeline::{Timeline, TimelineReader};

pub struct Dataset {
    /// Sorted by key, so that nothing depends on the order of arrival.
    pub people: Vec<Person>,
    reader: TimelineReader,
    _hold: Hold,
}

/// A user with all the ids linked to them.
#[derive(Clone, Debug)]
pub struct Person {
    /// A stable hash of the user's id.
    pub key: u64,
    /// How many people this one stands for: more than 1 when the site was sampled.
    pub weight: f32,
    /// The user's own history first, then those of their linked ids, newest link first.
    pub parts: SmallVec<[Part; 1]>,
}

#[derive(Clone, Debug)]
pub struct Part {
    /// [`Millis::MIN`] for the user's own id.
    pub linked_at: Millis,
    pub history: OwnedHistory,
}

impl Dataset {
    /// `hold` was taken before the people were copied.
    pub fn new(reader: TimelineReader, hold: Hold, mut people: Vec<Person>) -> Self {
        people.sort_unstable_by_key(|person| person.key);
        Self { people, reader, _hold: hold }
    }

    pub fn site(&self) -> &Arc<Site> {
        &self.reader.site
    }

    pub fn names(&self) -> &Arc<Names> {
        &self.reader.names
    }

    pub fn conversion_urls(&self) -> &Patterns {
        self.reader.conversion_urls()
    }

    /// From now on, views of these pages are conversions too.
    pub fn add_conversion_urls(&mut self, more: &Patterns) -> Result<(), BadPattern> {
        let patterns = self.conversion_urls().union(more)?;
        self.reader = TimelineReader::new(self.site().clone(), self.names().clone(), patterns);
        Ok(())
    }

    /// What serving would have seen at `at`, for features. While some of the person's ids were not
    /// yet linked, it is what the id that they last browsed with would have seen.
    pub fn timeline<'a>(&self, person: &'a Person, at: Millis) -> Timeline<'a> {
        let linked = person.parts.iter().filter(|part| part.linked_at <= at);
        let mut histories = histories(linked.take(1 + LINKED_IDS_READ));
        let last_view = |history: &History<'_>| until(history.views, at).last().map(|v| v.time());
        for part in person.parts.iter().filter(|part| part.linked_at > at) {
            let alone = part.history.history();
            if last_view(&alone) > histories.iter().filter_map(last_view).max() {
                histories = [alone].into_iter().collect();
            }
        }
        self.reader.read(&histories, at)
    }

    /// All that the person ever did, under every id, for labels.
    pub fn whole<'a>(&self, person: &'a Person) -> Timeline<'a> {
        self.reader.read_whole(&histories(person.parts.iter()))
    }
}

fn histories<'a>(parts: impl Iterator<Item = &'a Part>) -> SmallVec<[History<'a>; 2]> {
    parts.map(|part| part.history.history()).collect()
}
