//! Erasing a person, and keeping them erased.
//!
//! An erasure event removes one id's events up to its time, and leaves a tombstone. With an `alias`
//! it removes only the id's links to that alias. Each event thus touches one record, and replaying
//! it gives the same result whatever a snapshot caught.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI64, AtomicUsize};

use dashmap::DashMap;

use super::links::Links;
use super::notes::Note;
use super::record::{Record, Section};
use super::{Applied, SiteId, Store};
use crate::domain::event::{Event, What};
use crate::domain::history::{Conversion, Entry};
use crate::domain::limits::{LONG_RETENTION_MILLIS, RETRY_WINDOW_MILLIS};
use crate::domain::stable_digest;
use crate::domain::time::{LATEST, Millis};
use crate::storage::batch::Batch;

const TOMBSTONE_BYTES: usize = 96;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Tombstone {
    /// A hash of the erased id.
    pub digest: u128,
    pub site: SiteId,
    /// The `id` of an erased event, whose retry could come with a later time; otherwise 0.
    pub receipt: u64,
}

impl SiteId {
    pub(super) const ALL: Self = Self(u32::MAX);
}

#[derive(Default)]
pub struct Tombstones {
    times: DashMap<Tombstone, Millis>,
    count: AtomicUsize,
    latest: AtomicI64,
}

impl Tombstones {
    pub fn count(&self) -> usize {
        self.count.load(Relaxed)
    }

    pub fn bytes(&self) -> usize {
        self.count() * TOMBSTONE_BYTES
    }

    pub fn add(&self, tombstone: Tombstone, time: Millis) {
        let mut known = self.times.entry(tombstone).or_insert_with(|| {
            self.count.fetch_add(1, Relaxed);
            time
        });
        *known = time.max(*known);
        self.latest.fetch_max(time, Relaxed);
    }

    pub fn all(&self) -> Vec<(Tombstone, Millis)> {
        self.times.iter().map(|entry| (*entry.key(), *entry.value())).collect()
    }

    pub fn cover(&self, site: SiteId, id: &str, time: Millis, receipt: Option<u64>) -> bool {
        // Live traffic is later than every erasure, and so is spared the hashing.
        let window = if receipt.is_some() { RETRY_WINDOW_MILLIS } else { 0 };
        if self.count() == 0 || time - window > self.latest.load(Relaxed) {
            return false;
        }
        let digest = stable_digest(&[id]);
        let until =
            |site, receipt| self.times.get(&Tombstone { digest, site, receipt }).map(|t| *t);
        until(site, 0).max(until(SiteId::ALL, 0)) >= Some(time)
            || receipt.is_some_and(|receipt| until(site, receipt) >= Some(time - window))
    }

    pub fn expire(&self, now: Millis) {
        self.times.retain(|tombstone, time| {
            let kept =
                if tombstone.receipt == 0 { LONG_RETENTION_MILLIS } else { RETRY_WINDOW_MILLIS };
            let stays = *time > now - kept;
            self.count.fetch_sub(usize::from(!stays), Relaxed);
            stays
        });
    }
}

impl Store {
    /// The events that erase the person behind `id`, on one site or on all. A link counts only on
    /// its own site: elsewhere, the linked id may be someone else's.
    pub fn erasure_of(&self, id: &str, site: Option<&str>, now: Millis) -> Batch {
        let mut batch = Batch::new(Some(now), 0);
        let mut erase = |site: &str, user: &str, alias: Option<&str>, time: Millis| {
            let time = time.min(LATEST);
            batch.push(&Event { site, user, time, receipt: None, alias, what: What::Erasure });
        };
        let (sites, known) = (self.sites.load(), self.users.read(id, Record::clone));
        let known = known.iter().flat_map(Record::sites).filter_map(|id| sites.get(id.index()));
        for stored in known.filter(|stored| site.is_none_or(|only| only == stored.name)) {
            let members = self.members(id, stored.id, Links::All, usize::MAX);
            let records = members.iter().map(|member| &member.record);
            let ids: BTreeSet<_> = records.clone().map(Record::id).chain([id]).collect();
            // Senders' clocks run ahead, so a history can end after now.
            let time = records.clone().map(|it| it.newest_time(stored.id)).fold(now, Millis::max);
            ids.iter().for_each(|user| erase(&stored.name, user, None, time));
            // Those who stay must not go on naming the erased.
            for record in records {
                for link in record.links(stored.id).filter(|link| !ids.contains(link.text())) {
                    erase(&stored.name, link.text(), Some(record.id()), time);
                }
            }
        }
        // Events may still be on their way to sites that do not know the id yet.
        erase(site.unwrap_or_default(), id, None, now);
        batch
    }

    pub(super) fn erase(&self, event: &Event<'_>) -> Applied {
        let scope = if event.site.is_empty() { SiteId::ALL } else { self.site(event.site).id };
        let digest = stable_digest(&[event.user]);
        if event.alias.is_none() {
            self.tombstones.add(Tombstone { digest, site: scope, receipt: 0 }, event.time);
        }
        self.users.edit(event.user, |record| {
            let in_scope = |&site: &SiteId| scope == SiteId::ALL || scope == site;
            for site in record.sites().filter(in_scope).collect::<Vec<_>>() {
                record.erase_links(site, event.alias, event.time);
                if event.alias.is_none() {
                    let is_later = |&[received, _]: &[u64; 2]| received as Millis > event.time;
                    let receipts = record.list::<[u64; 2]>(site, Section::Receipts);
                    for &[_, receipt] in receipts.iter().filter(|receipt| !is_later(receipt)) {
                        self.tombstones.add(Tombstone { digest, site, receipt }, event.time);
                    }
                    record.retain(site, Section::Receipts, is_later);
                    record.erase_history(site, event.time);
                }
            }
            record.shrink();
        });
        Applied::New
    }
}

impl Record {
    fn links(&self, site: SiteId) -> impl Iterator<Item = Note<'_>> {
        self.notes(site, Section::Owners).chain(self.notes(site, Section::Aliases))
    }

    fn newest_time(&self, site: SiteId) -> Millis {
        let newest_link = self.links(site).map(|link| link.last).max();
        self.history(site).newest().max(newest_link).unwrap_or(0)
    }

    fn erase_history(&mut self, site: SiteId, until: Millis) {
        for section in [Section::Views, Section::Actions, Section::Topics] {
            self.retain(site, section, |entry: &Entry| entry.time() > until);
        }
        self.retain(site, Section::Conversions, |c: &Conversion| c.time() > until);
        self.forget_unused_orders(site);
    }

    /// Erases the links with `other`, or with anyone.
    fn erase_links(&mut self, site: SiteId, other: Option<&str>, until: Millis) {
        for section in [Section::Owners, Section::Aliases] {
            self.edit_notes(site, section, |link| {
                if link.first > until || other.is_some_and(|other| other.as_bytes() != link.text) {
                    return Some(link);
                }
                (link.last > until).then_some(Note { first: link.last, ..link })
            });
        }
    }
}
