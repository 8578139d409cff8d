//! Adding events to histories, as to a set.

use std::cmp::Ordering;
use std::sync::Arc;

use bytemuck::Pod;
use foldhash::HashMap;

use super::notes::Note;
use super::record::{Record, Section};
use super::stripes::Key;
use super::{SiteId, Store, StoredSite};
use crate::domain::event::{Event, What};
use crate::domain::history::{Conversion, Entry};
use crate::domain::limits::{ENTRIES_PER_USER, RETRY_WINDOW_MILLIS};
use crate::domain::names::{NameTable, Names, Symbol};
use crate::domain::stable_hash;
use crate::domain::time::Millis;
use crate::domain::timeline::order;

/// What became of one event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Applied {
    New,
    Duplicate,
    /// Its user was erased at its time or later.
    Erased,
    /// The site has used every symbol. Admission refuses new names well before that.
    NoRoom,
}

impl Applied {
    pub(super) fn new_if(changed: bool) -> Self {
        if changed { Self::New } else { Self::Duplicate }
    }
}

impl Store {
    /// `received` is absent for events that come from a file.
    pub fn apply_events(&self, events: &[Event<'_>], received: Option<Millis>) -> Vec<Applied> {
        self.apply_where(events, received, |_| true)
    }

    /// Adds only to the ids that `holds`. In a cluster, a link's other id may live elsewhere.
    pub fn apply_where(
        &self,
        events: &[Event<'_>],
        received: Option<Millis>,
        holds: impl Fn(&str) -> bool + Copy,
    ) -> Vec<Applied> {
        let _writing = self.writing.lock();
        let mut sites: HashMap<&str, Arc<StoredSite>> = HashMap::default();
        let mut outcomes = Vec::with_capacity(events.len());
        let mut keyed = self.users.prefetching(events, |event| event.user);
        for events in events.chunk_by(|a, b| std::ptr::eq(a.site, b.site) || a.site == b.site) {
            let name = events[0].site;
            if name.is_empty() {
                outcomes.extend(keyed.by_ref().take(events.len()).map(|(it, _)| self.erase(it)));
                continue;
            }
            let site = sites.entry(name).or_insert_with(|| self.site(name));
            let pages = site.names.pages.intern_known(events.iter().map(|event| event.what.page()));
            for (page, (event, key)) in pages.into_iter().zip(&mut keyed) {
                outcomes.push(match event.what {
                    What::Erasure => self.erase(event),
                    _ => self.add(site, event, key, page, received.unwrap_or(event.time), holds),
                });
            }
        }
        outcomes
    }

    fn add(
        &self,
        site: &StoredSite,
        event: &Event<'_>,
        key: Key<'_>,
        page: Option<Symbol>,
        received: Millis,
        holds: impl Fn(&str) -> bool + Copy,
    ) -> Applied {
        if self.tombstones.cover(site.id, event.user, event.time, event.receipt) {
            return Applied::Erased;
        }
        let linked =
            event.alias.map(|alias| self.link(site.id, event.user, alias, event.time, holds));
        if !holds(event.user) {
            return linked.unwrap_or(Applied::Duplicate);
        }
        // Interning may grow an index, so it comes before the lock that readers share.
        let fact = Fact::of(event, page, &site.names);
        self.users.edit_key(key, |record| match fact {
            _ if event.receipt.is_some_and(|id| !add_receipt(record, site.id, id, received)) => {
                Applied::Duplicate
            }
            Some(fact) => Applied::new_if(fact.add_to(record, site.id, &site.names)),
            None if event.what == What::Link => linked.unwrap_or(Applied::Duplicate),
            None => Applied::NoRoom,
        })
    }
}

/// An event with its names interned.
enum Fact<'a> {
    View { view: Entry, topic: Option<Entry> },
    Action(Entry),
    Conversion(Conversion, Option<&'a str>),
}

impl<'a> Fact<'a> {
    /// `known` is the page's symbol, if that has been looked up.
    fn of(event: &Event<'a>, known: Option<Symbol>, names: &Names) -> Option<Self> {
        let entry = |table: &NameTable, name| Some(Entry::new(event.time, table.intern(name)?));
        match &event.what {
            What::View { page, topic } => Some(Self::View {
                view: Entry::new(event.time, known.or_else(|| names.pages.intern(page))?),
                topic: topic.and_then(|topic| entry(&names.topics, topic)),
            }),
            What::Action { name } => entry(&names.actions, name).map(Self::Action),
            What::Conversion { goal, order: id } => {
                let order = id.map_or(Conversion::NO_ORDER, |id| stable_hash(&[id]).max(1));
                Some(Self::Conversion(Conversion { entry: entry(&names.goals, goal)?, order }, *id))
            }
            What::Link | What::Erasure => None,
        }
    }

    fn add_to(self, record: &mut Record, site: SiteId, names: &Names) -> bool {
        let mut add = |section, table: &NameTable, entry: Entry| {
            add_sorted(record, site, section, entry, |&known| order(table, known, entry))
        };
        match self {
            Self::View { view, topic } => {
                if let Some(topic) = topic {
                    add(Section::Topics, &names.topics, topic);
                }
                add(Section::Views, &names.pages, view)
            }
            Self::Action(action) => add(Section::Actions, &names.actions, action),
            Self::Conversion(conversion, order) => {
                add_conversion(record, site, names, conversion, order)
            }
        }
    }
}

/// Returns false if the item is there already. A full list loses its oldest item.
fn add_sorted<T: Pod>(
    record: &mut Record,
    site: SiteId,
    section: Section,
    item: T,
    compare: impl Fn(&T) -> Ordering,
) -> bool {
    let items = record.list::<T>(site, section);
    let is_newest = items.last().is_none_or(|last| compare(last).is_lt());
    let found = if is_newest { Err(items.len()) } else { items.binary_search_by(compare) };
    let Err(place) = found else { return false };
    let is_full = items.len() >= ENTRIES_PER_USER;
    record.splice(site, section, place..place, &[item]);
    if is_full {
        record.splice::<T>(site, section, 0..1, &[]);
    }
    true
}

/// One order is one conversion for a goal, at its earliest time.
fn add_conversion(
    record: &mut Record,
    site: SiteId,
    names: &Names,
    new: Conversion,
    order_id: Option<&str>,
) -> bool {
    let known = record.list::<Conversion>(site, Section::Conversions);
    let oldest = known.first().copied().filter(|_| known.len() >= ENTRIES_PER_USER);
    let same_order =
        |c: &Conversion| order_id.is_some() && (c.goal(), c.order) == (new.goal(), new.order);
    let repeated = known.iter().position(same_order);
    if let Some(place) = repeated {
        if known[place].time() <= new.time() {
            return false;
        }
        record.splice::<Conversion>(site, Section::Conversions, place..place + 1, &[]);
    }
    let compare =
        |c: &Conversion| order(&names.goals, c.entry, new.entry).then(c.order.cmp(&new.order));
    let added = add_sorted(record, site, Section::Conversions, new, compare);
    if let Some(id) = order_id {
        let note = Note { first: new.order as Millis, last: 0, text: id.as_bytes() };
        record.put_note(site, Section::Orders, note);
    }
    if oldest.is_some() {
        record.forget_unused_orders(site);
    }
    added && repeated.is_none()
}

/// Returns false if the id came within the last 24 hours.
fn add_receipt(record: &mut Record, site: SiteId, id: u64, received: Millis) -> bool {
    let receipts = record.list::<[u64; 2]>(site, Section::Receipts);
    let is_near = |time: u64| (time as Millis).abs_diff(received) < RETRY_WINDOW_MILLIS as u64;
    if receipts.iter().any(|&[time, known]| known == id && is_near(time)) {
        return false;
    }
    let receipt = [received as u64, id];
    add_sorted(record, site, Section::Receipts, receipt, |known| known.cmp(&receipt))
}
