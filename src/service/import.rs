//! Filling a store from files, with no log behind it.

use std::sync::Arc;

use super::store::{Applied, Sampling, Store};
use crate::domain::admit::{Arrival, admit};
use crate::domain::dataset::Dataset;
use crate::domain::event::{RawEvent, Rejection};
use crate::domain::site::{Site, Sites};
use crate::domain::timeline::TimelineReader;
use crate::storage::State;
use crate::storage::batch::Batch;

const BATCH_EVENTS: usize = 1024;
const BATCH_BYTES: usize = 128 << 10;

pub struct Import<'a> {
    store: &'a Store,
    sites: &'a Sites,
    batch: Batch,
    imported: Imported,
}

/// What became of the valid events.
#[derive(Clone, Copy, Debug, Default)]
pub struct Imported {
    pub events: u64,
    pub duplicates: u64,
    /// Lost, because their site has more distinct pages or names than symbols.
    pub without_room: u64,
}

impl<'a> Import<'a> {
    pub fn new(store: &'a Store, sites: &'a Sites) -> Self {
        Self { store, sites, batch: Batch::new(None, BATCH_BYTES), imported: Imported::default() }
    }

    pub fn add(&mut self, raw: &RawEvent<'_>) -> Result<(), Rejection> {
        self.batch.push(&admit(raw, self.sites, Arrival::default())?);
        if self.batch.len() >= BATCH_EVENTS {
            self.flush();
        }
        Ok(())
    }

    pub fn finish(mut self) -> Imported {
        self.flush();
        self.imported
    }

    fn flush(&mut self) {
        let batch = std::mem::replace(&mut self.batch, Batch::new(None, BATCH_BYTES));
        for applied in self.store.apply(&batch.into_bytes()).expect("a batch just encoded") {
            match applied {
                Applied::New => self.imported.events += 1,
                Applied::Duplicate | Applied::Erased => self.imported.duplicates += 1,
                Applied::NoRoom => self.imported.without_room += 1,
            }
        }
    }
}

/// Everyone on each configured site.
pub fn datasets(store: &Store, sites: &Sites) -> Vec<Dataset> {
    let reader = |site: &Arc<Site>| {
        let names = store.site(&site.name).names.clone();
        TimelineReader::new(site.clone(), names, site.settings.conversion_urls.clone())
    };
    sites.iter().map(|site| store.dataset(reader(site), Sampling::EVERYONE)).collect()
}
