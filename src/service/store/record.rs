//! Everything about one id, in one allocation of 64-bit words:
//!
//! ```text
//! head (words in use, id's length) | id | run | run | ... | spare
//! run: head (site, section, length) | words
//! ```
//!
//! Runs are sorted by site and section, and none is empty. A snapshot holds these words as they are.

use std::ops::Range;

use branches::prefetch_read_data;
use bytemuck::{Pod, cast_slice, cast_slice_mut};

use super::{SiteId, notes};
use crate::domain::history::{Conversion, Entry, History};
use crate::storage::Damage;

#[cfg(target_endian = "big")]
compile_error!("snapshots hold records as little-endian words");

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Section {
    Views,
    Actions,
    Topics,
    Conversions,
    /// Pairs of a time of receipt and an event id's hash, oldest first.
    Receipts,
    /// Notes: the text of each order id, for export.
    Orders,
    /// Notes: the ids that this one was linked to as an anonymous id.
    Owners,
    /// Notes: the anonymous ids that were linked to this one.
    Aliases,
}

use Section::{Actions, Aliases, Conversions, Orders, Owners, Receipts, Topics, Views};

pub const SECTIONS: [Section; 8] =
    [Views, Actions, Topics, Conversions, Receipts, Orders, Owners, Aliases];

#[derive(Clone, Copy)]
pub struct Run<'a> {
    pub site: SiteId,
    pub section: Section,
    pub words: &'a [u64],
}

#[derive(Clone)]
pub struct Record(Box<[u64]>);

impl Record {
    pub fn new(id: &str) -> Self {
        let used = 1 + id.len().div_ceil(8);
        let head = (used as u64) << 16 | id.len() as u64;
        let mut record = Self::with_capacity([head].into_iter(), capacity_for(used + 2));
        cast_slice_mut(&mut record.0[1..])[..id.len()].copy_from_slice(id.as_bytes());
        record
    }

    /// Checks all that the other methods take for granted.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Damage> {
        let used = bytes.len() / 8;
        let words = bytes.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word));
        let record = Self::with_capacity(words, capacity_for(used));
        let whole = record.used() == used && record.runs_start() < used && record.has_sound_runs();
        (whole && str::from_utf8(record.id_bytes()).is_ok())
            .then_some(record)
            .ok_or_else(|| Damage::new("a user's record is malformed"))
    }

    pub fn as_bytes(&self) -> &[u8] {
        cast_slice(&self.0[..self.used()])
    }

    pub fn id_bytes(&self) -> &[u8] {
        &cast_slice(&self.0[1..])[..self.0[0] as u16 as usize]
    }

    pub fn id(&self) -> &str {
        str::from_utf8(self.id_bytes()).unwrap_or_default()
    }

    pub fn is_empty(&self) -> bool {
        self.used() == self.runs_start()
    }

    /// With the allocator's own word.
    pub fn heap_bytes(&self) -> usize {
        8 * (self.0.len() + 1)
    }

    pub fn events(&self) -> usize {
        let events = |run: Run<'_>| match run.section {
            Views | Actions => run.words.len(),
            Conversions => run.words.len() / 2,
            _ => 0,
        };
        self.runs().map(events).sum()
    }

    /// Asks for the record's first cache lines, and does not wait for them.
    pub fn prefetch(&self) {
        for word in [0, 8, 16] {
            prefetch_read_data::<_, 0>(&self.0[word.min(self.0.len() - 1)]);
        }
    }

    pub fn runs(&self) -> impl Iterator<Item = Run<'_>> + Clone {
        let mut rest = &self.0[self.runs_start()..self.used()];
        std::iter::from_fn(move || {
            let head = *rest.split_off_first()?;
            let words = rest.split_off(..head as u32 as usize)?;
            Some(Run {
                site: SiteId((head >> 35) as u32),
                section: SECTIONS[(head >> 32) as usize % 8],
                words,
            })
        })
    }

    pub fn sites(&self) -> impl Iterator<Item = SiteId> {
        let mut last = None;
        self.runs().map(|run| run.site).filter(move |&site| last.replace(site) != Some(site))
    }

    pub fn list<T: Pod>(&self, site: SiteId, section: Section) -> &[T] {
        let run = self.runs().find(|run| (run.site, run.section) == (site, section));
        run.map_or(&[], |run| cast_slice(run.words))
    }

    /// Each site's history, and whether the id has links there.
    pub fn histories(&self) -> impl Iterator<Item = (SiteId, History<'_>, bool)> {
        let mut runs = self.runs().peekable();
        std::iter::from_fn(move || {
            let (site, mut history, mut linked) = (runs.peek()?.site, History::default(), false);
            while let Some(run) = runs.next_if(|run| run.site == site) {
                match run.section {
                    Views => history.views = cast_slice(run.words),
                    Actions => history.actions = cast_slice(run.words),
                    Topics => history.topics = cast_slice(run.words),
                    Conversions => history.conversions = cast_slice(run.words),
                    Owners | Aliases => linked = true,
                    Receipts | Orders => {}
                }
            }
            Some((site, history, linked))
        })
    }

    pub fn history(&self, site: SiteId) -> History<'_> {
        self.histories().find(|&(known, ..)| known == site).map(|found| found.1).unwrap_or_default()
    }

    /// Replaces a range of a run's items, making or removing the run as needed.
    pub fn splice<T: Pod>(
        &mut self,
        site: SiteId,
        section: Section,
        range: Range<usize>,
        with: &[T],
    ) {
        let (with, width): (&[u64], _) = (cast_slice(with), size_of::<T>() / 8);
        let earlier = self.runs().take_while(|run| (run.site, run.section) < (site, section));
        let head_at = self.runs_start() + earlier.map(|run| 1 + run.words.len()).sum::<usize>();
        let key = u64::from(site.0) << 3 | section as u64;
        if head_at == self.used() || self.0[head_at] >> 32 != key {
            self.replace(head_at..head_at, &[key << 32]);
        }
        let length = self.0[head_at] as u32 as usize + with.len() - range.len() * width;
        self.0[head_at] = key << 32 | length as u64;
        let start = if length == 0 { head_at } else { head_at + 1 + range.start * width };
        self.replace(start..head_at + 1 + range.end * width, with);
    }

    pub fn retain<T: Pod>(&mut self, site: SiteId, section: Section, keep: impl Fn(&T) -> bool) {
        let items = self.list::<T>(site, section);
        if !items.iter().all(&keep) {
            let kept: Vec<T> = items.iter().copied().filter(keep).collect();
            self.splice(site, section, 0..items.len(), &kept);
        }
    }

    /// Gives back memory when much is spare.
    pub fn shrink(&mut self) {
        if capacity_for(self.used() + self.used() / 4) < self.0.len() {
            self.resize(capacity_for(self.used()));
        }
    }

    fn used(&self) -> usize {
        (self.0[0] >> 16) as usize
    }

    fn runs_start(&self) -> usize {
        1 + (self.0[0] as u16 as usize).div_ceil(8)
    }

    fn replace(&mut self, range: Range<usize>, with: &[u64]) {
        let (old_used, end) = (self.used(), range.start + with.len());
        let used = old_used + with.len() - range.len();
        if used > self.0.len() {
            // Small records grow in small steps, since they are most of the memory.
            self.resize(capacity_for(used + used / 32 * 4));
        }
        self.0.copy_within(range.end..old_used, end);
        self.0[range.start..end].copy_from_slice(with);
        self.0[0] = (used as u64) << 16 | self.0[0] & 0xFFFF;
    }

    /// A new allocation, because `realloc` reads a block's neighbours, at a cache miss each.
    fn resize(&mut self, capacity: usize) {
        *self = Self::with_capacity(self.0[..self.used()].iter().copied(), capacity);
    }

    fn with_capacity(used: impl Iterator<Item = u64>, capacity: usize) -> Self {
        let mut words = Vec::with_capacity(capacity);
        words.extend(used);
        words.resize(capacity, 0);
        Self(words.into_boxed_slice())
    }

    fn has_sound_runs(&self) -> bool {
        let is_sound = |Run { section, words, .. }: Run<'_>| match section {
            Views | Actions | Topics => {
                cast_slice::<_, Entry>(words).is_sorted_by_key(|e| e.time())
            }
            Conversions => bytemuck::try_cast_slice::<_, Conversion>(words)
                .is_ok_and(|conversions| conversions.is_sorted_by_key(|c| c.time())),
            Receipts => words.len() % 2 == 0,
            Orders | Owners | Aliases => notes::are_sound(words),
        };
        let (mut end, mut last) = (self.runs_start(), None);
        let all_sound = self.runs().all(|run| {
            end += 1 + run.words.len();
            let key = Some((run.site, run.section));
            std::mem::replace(&mut last, key) < key && !run.words.is_empty() && is_sound(run)
        });
        all_sound && end == self.used()
    }
}

/// Allocators hand out multiples of 16 bytes and keep 8, so an odd count of words wastes nothing.
fn capacity_for(words: usize) -> usize {
    words.saturating_sub(1).next_multiple_of(4) + 1
}
