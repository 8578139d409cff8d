//! Every user's history, in memory.
//!
//! - A history is a set: applying an event again changes nothing, so the log can be replayed over
//!   a snapshot that was taken during writes.
//! - Expiry is decided when reading. The sweep only frees memory.
//! - A reader waits for at most one short edit of one stripe.

mod apply;
mod dataset;
mod erasure;
mod excerpt;
mod export;
mod links;
mod notes;
mod paging;
mod portable;
mod record;
mod snapshot;
mod stripes;
mod sweep;
mod together;

use std::io;
use std::sync::Arc;

use arc_swap::ArcSwap;
use foldhash::HashSet;
use parking_lot::Mutex;

pub use self::apply::Applied;
pub use self::dataset::Sampling;
use self::erasure::Tombstones;
pub use self::excerpt::{Gathering, Reach};
pub use self::links::Identity;
pub use self::paging::Bookmark;
use self::stripes::Stripes;
use crate::domain::names::Names;
use crate::storage::{Damage, State, batch};

#[derive(Default)]
pub struct Store {
    users: Stripes,
    tombstones: Tombstones,
    /// Only grows: a site that leaves the configuration keeps its data until that expires.
    sites: ArcSwap<Vec<Arc<StoredSite>>>,
    /// Held while a record is applied, so that a sweep never begins between the interning of a
    /// name and its use.
    writing: Mutex<()>,
    /// Held by a sweep and by a snapshot, whose names a sweep could free.
    scanning: Mutex<()>,
    /// In an excerpt, the ids whose owners did not answer.
    unavailable: HashSet<String>,
}

/// A site's place in the store.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SiteId(u32);

impl SiteId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

pub struct StoredSite {
    pub id: SiteId,
    pub name: String,
    pub names: Arc<Names>,
}

/// What the store holds now.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Held {
    pub users: usize,
    /// Page views, actions and conversions.
    pub events: usize,
    pub names: usize,
    pub tombstones: usize,
    pub bytes: usize,
}

impl Store {
    /// Adds the site if it is new. Restore the store first: a snapshot brings its own sites.
    pub fn site(&self, name: &str) -> Arc<StoredSite> {
        let find = |sites: &[Arc<StoredSite>]| sites.iter().find(|site| site.name == name).cloned();
        loop {
            let sites = self.sites.load();
            if let Some(site) = find(&sites) {
                return site;
            }
            let id = SiteId(sites.len() as u32);
            let site = Arc::new(StoredSite { id, name: name.to_owned(), names: Arc::default() });
            self.sites.compare_and_swap(&*sites, Arc::new([&sites[..], &[site]].concat()));
        }
    }

    /// The memory that input has made the store take.
    pub fn bytes(&self) -> usize {
        let sites = self.sites.load();
        let names = sites.iter().flat_map(|site| site.names.tables()).map(|table| table.bytes());
        self.users.bytes() + self.tombstones.bytes() + names.sum::<usize>()
    }

    pub fn held(&self) -> Held {
        let sites = self.sites.load();
        let names = sites.iter().flat_map(|site| site.names.tables()).map(|table| table.count());
        Held {
            users: self.users.count(),
            events: self.users.events(),
            names: names.sum(),
            tombstones: self.tombstones.count(),
            bytes: self.bytes(),
        }
    }
}

impl State for Store {
    /// One for each of the record's events.
    type Outcome = Vec<Applied>;

    fn apply(&self, record: &[u8]) -> Result<Vec<Applied>, Damage> {
        let (received, events) = batch::decode(record)?;
        Ok(self.apply_events(&events, received))
    }

    fn save(&self, chunk: &mut dyn FnMut(&[u8]) -> io::Result<()>) -> io::Result<()> {
        self.save_chunks(chunk)
    }

    fn load(&self, chunk: &[u8]) -> Result<(), Damage> {
        self.load_chunk(chunk)
    }
}
