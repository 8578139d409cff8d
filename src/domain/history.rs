//! One id's events on one site, eight bytes each.

use bytemuck::{Pod, Zeroable};

use super::names::{SYMBOL_BITS, Symbol};
use super::time::Millis;

/// A time and what happened then: a page, an action, a topic or a goal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(transparent)]
pub struct Entry(u64);

impl Entry {
    /// `time` is from 0 to [`super::time::LATEST`].
    pub fn new(time: Millis, symbol: Symbol) -> Self {
        Self((time as u64) << SYMBOL_BITS | symbol.index() as u64)
    }

    pub fn time(self) -> Millis {
        (self.0 >> SYMBOL_BITS) as Millis
    }

    pub fn symbol(self) -> Symbol {
        Symbol::new(self.0 as u32)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Conversion {
    pub entry: Entry,
    /// A hash of the order id, or [`Conversion::NO_ORDER`].
    pub order: u64,
}

impl Conversion {
    pub const NO_ORDER: u64 = 0;

    pub fn time(self) -> Millis {
        self.entry.time()
    }

    pub fn goal(self) -> Symbol {
        self.entry.symbol()
    }
}

/// Each list is sorted by time and then by name, whatever the order of arrival.
#[derive(Clone, Copy, Debug, Default)]
pub struct History<'a> {
    pub views: &'a [Entry],
    pub actions: &'a [Entry],
    /// The topics that views came with, each at its view's time.
    pub topics: &'a [Entry],
    pub conversions: &'a [Conversion],
}

impl History<'_> {
    /// The time of the last page view, action or conversion.
    pub fn newest(&self) -> Option<Millis> {
        let conversion = self.conversions.last().map(|conversion| &conversion.entry);
        let last = [self.views.last(), self.actions.last(), conversion];
        last.into_iter().flatten().map(|entry| entry.time()).max()
    }
}

/// A copy of a [`History`], in one allocation.
#[derive(Clone, Debug)]
pub struct OwnedHistory {
    entries: Box<[Entry]>,
    lengths: [u32; 3],
}

impl OwnedHistory {
    pub fn new(history: History<'_>) -> Self {
        let History { views, actions, topics, conversions } = history;
        Self {
            entries: [views, actions, topics, bytemuck::cast_slice(conversions)].concat().into(),
            lengths: [views, actions, topics].map(|list| list.len() as u32),
        }
    }

    pub fn history(&self) -> History<'_> {
        let (views, rest) = self.entries.split_at(self.lengths[0] as usize);
        let (actions, rest) = rest.split_at(self.lengths[1] as usize);
        let (topics, rest) = rest.split_at(self.lengths[2] as usize);
        History { views, actions, topics, conversions: bytemuck::cast_slice(rest) }
    }
}

/// The entries later than `time`.
pub fn after(entries: &[Entry], time: Millis) -> &[Entry] {
    match entries.first() {
        Some(first) if first.time() > time => entries,
        _ => &entries[entries.partition_point(|entry| entry.time() <= time)..],
    }
}

/// The entries at `time` or earlier.
pub fn until(entries: &[Entry], time: Millis) -> &[Entry] {
    match entries.last() {
        Some(last) if last.time() <= time => entries,
        _ => &entries[..entries.partition_point(|entry| entry.time() <= time)],
    }
}
