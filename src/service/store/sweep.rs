//! Freeing what reading no longer sees: expired events, and the names that only they used.

use bytemuck::cast_slice;
use foldhash::HashSet;

use super::record::{Record, Section};
use super::{SiteId, Store};
use crate::domain::history::{Conversion, Entry};
use crate::domain::limits::{LONG_RETENTION_MILLIS, RETRY_WINDOW_MILLIS};
use crate::domain::names::Symbol;
use crate::domain::time::Millis;
use crate::domain::timeline::TimelineReader;

/// The symbols that records were seen to use, as bits by site and table.
pub(super) struct Marks(Vec<[Vec<u64>; 4]>);

impl Marks {
    pub fn new() -> Self {
        Self(Vec::new())
    }

    /// `sites` is how many the store has.
    pub fn mark(&mut self, record: &Record, sites: usize) {
        self.0.resize_with(sites.max(self.0.len()), Default::default);
        for run in record.runs() {
            // The first four sections are in the order of `Names::tables`.
            let tables = self.0.get_mut(run.site.index());
            let Some(bits) = tables.and_then(|tables| tables.get_mut(run.section as usize)) else {
                continue;
            };
            let step = if run.section == Section::Conversions { 2 } else { 1 };
            for entry in cast_slice::<_, Entry>(run.words).iter().step_by(step) {
                let index = entry.symbol().index();
                if bits.len() <= index / 64 {
                    bits.resize(index / 64 + 1, 0);
                }
                bits[index / 64] |= 1 << (index % 64);
            }
        }
    }

    pub fn has(&self, site: SiteId, table: usize, symbol: Symbol) -> bool {
        let word =
            self.0.get(site.index()).and_then(|tables| tables[table].get(symbol.index() / 64));
        word.is_some_and(|word| word >> (symbol.index() % 64) & 1 == 1)
    }
}

impl Store {
    /// `reader_of` gives a configured site's settings. Other sites keep everything for 365 days.
    pub fn sweep<'a>(&self, now: Millis, reader_of: impl Fn(SiteId) -> Option<&'a TimelineReader>) {
        let _scanning = self.scanning.lock();
        let sites = self.sites.load_full();
        let writing = self.writing.lock();
        sites.iter().flat_map(|site| site.names.tables()).for_each(|table| table.begin_sweep());
        drop(writing);

        let (mut marks, mut record_sites) = (Marks::new(), Vec::new());
        for stripe in self.users.all() {
            self.users.edit_all(stripe, |record| {
                record_sites.extend(record.sites());
                record_sites.drain(..).for_each(|site| record.expire(site, now, reader_of(site)));
                marks.mark(record, sites.len());
            });
        }
        self.tombstones.expire(now);
        for site in sites.iter().filter(|site| !site.names.is_held()) {
            for (index, table) in site.names.tables().into_iter().enumerate() {
                table.end_sweep(|symbol| marks.has(site.id, index, symbol));
            }
        }
    }
}

impl Record {
    fn expire(&mut self, site: SiteId, now: Millis, reader: Option<&TimelineReader>) {
        let long_ago = now - LONG_RETENTION_MILLIS;
        let oldest = reader.map_or(long_ago, |reader| now - reader.site.settings.retention.0);
        let converts = |view: &Entry| reader.is_some_and(|reader| reader.converts(view.symbol()));
        self.retain(site, Section::Views, |view: &Entry| {
            view.time() > oldest || (view.time() > long_ago && converts(view))
        });
        for section in [Section::Actions, Section::Topics] {
            self.retain(site, section, |entry: &Entry| entry.time() > oldest);
        }
        self.retain(site, Section::Conversions, |c: &Conversion| c.time() > long_ago);
        self.forget_unused_orders(site);
        self.retain(site, Section::Receipts, |&[received, _]: &[u64; 2]| {
            received as Millis > now - RETRY_WINDOW_MILLIS
        });
        for section in [Section::Owners, Section::Aliases] {
            self.edit_notes(site, section, |link| (link.last > long_ago).then_some(link));
        }
    }

    pub(super) fn forget_unused_orders(&mut self, site: SiteId) {
        if self.notes(site, Section::Orders).next().is_some() {
            let conversions = self.list::<Conversion>(site, Section::Conversions);
            let used: HashSet<_> = conversions.iter().map(|c| c.order as Millis).collect();
            self.edit_notes(site, Section::Orders, |order| {
                used.contains(&order.first).then_some(order)
            });
        }
    }
}
