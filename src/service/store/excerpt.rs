//! A few people's records, gathered from several nodes into a store of their own.
//!
//! An excerpt shares its node's sites and names, so whatever reads a store reads an excerpt, and a
//! cluster's answers come from the same code as one node's.

use std::collections::BTreeSet;

use arc_swap::ArcSwap;
use foldhash::{HashMap, HashSet};

use super::Store;
use super::links::{Links, members};
use super::record::Record;
use super::stripes::Stripes;
use crate::domain::limits::LINKED_IDS_READ;
use crate::domain::time::Millis;
use crate::storage::Damage;
use crate::storage::bytes::Cursor;

/// Which of an id's links to follow.
#[derive(Clone, Copy, Debug)]
pub enum Reach {
    /// Those that a score at this time reads.
    At(Millis),
    /// All of them, from site to site, as an erasure does.
    Whole,
}

/// An excerpt in the making.
pub struct Gathering<'a> {
    store: &'a Store,
    /// `None` for an id that its owner does not know.
    records: HashMap<String, Option<Record>>,
    unavailable: HashSet<String>,
    bytes: usize,
}

impl Store {
    pub fn gathering(&self) -> Gathering<'_> {
        let (records, unavailable) = Default::default();
        Gathering { store: self, records, unavailable, bytes: 0 }
    }

    /// Whether this is an excerpt that lacks some of the records behind `id`.
    pub fn is_unavailable(&self, id: &str) -> bool {
        !self.unavailable.is_empty() && self.unavailable.contains(id)
    }

    pub fn has_links(&self, id: &str) -> bool {
        let has_links = |record: &Record| record.histories().any(|(.., linked)| linked);
        self.users.read(id, has_links).unwrap_or(false)
    }
}

impl Gathering<'_> {
    /// Up to `most` of the ids that reading `id` comes upon and that are not gathered yet. Their
    /// records can name further ids, so ask again until there are none.
    pub fn needs(&self, id: &str, reach: Reach, most: usize) -> Vec<String> {
        let Some(record) = self.records.get(id) else { return vec![id.to_owned()] };
        let mut missing = Vec::new();
        let mut copy = |id: &str| {
            let known = self.records.get(id);
            missing.extend((known.is_none() && missing.len() < most).then(|| id.to_owned()));
            known?.clone()
        };
        let (mut waiting, mut followed) = (Vec::from_iter(record), BTreeSet::new());
        while let Some(record) = waiting.pop() {
            for (site, ..) in record.histories().filter(|&(.., linked)| linked) {
                if let Reach::At(at) = reach {
                    members(&mut copy, id, site, Links::At(at), LINKED_IDS_READ);
                } else if followed.insert((site, record.id())) {
                    for member in members(&mut copy, record.id(), site, Links::All, usize::MAX) {
                        let member = self.records.get(member.record.id()).into_iter().flatten();
                        waiting.extend(member.filter(|it| followed.insert((site, it.id()))));
                    }
                }
            }
        }
        missing
    }

    pub fn add_own(&mut self, id: &str) {
        self.add(id.to_owned(), self.store.users.read(id, Record::clone));
    }

    /// `bytes` are another node's [`Store::write_portable`] of each id in turn.
    pub fn add_portable(&mut self, ids: &[String], bytes: &[u8]) -> Result<(), Damage> {
        let mut cursor = Cursor::new(bytes);
        for id in ids {
            let record = self.store.read_portable(&mut cursor)?;
            if record.id() != id {
                return Err(Damage::new("another node sent a record that was not asked for"));
            }
            self.add(id.clone(), Some(record).filter(|record| !record.is_empty()));
        }
        Ok(())
    }

    pub fn give_up(&mut self, id: &str) {
        self.unavailable.insert(id.to_owned());
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn finish(self) -> Store {
        let users = Stripes::single();
        self.records.into_values().flatten().for_each(|record| users.insert(record));
        Store {
            users,
            sites: ArcSwap::new(self.store.sites.load_full()),
            unavailable: self.unavailable,
            tombstones: Default::default(),
            writing: Default::default(),
            scanning: Default::default(),
        }
    }

    fn add(&mut self, id: String, record: Option<Record>) {
        self.bytes += record.as_ref().map_or(0, Record::heap_bytes);
        self.records.insert(id, record);
    }
}
