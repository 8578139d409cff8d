//! The map from ids to records.
//!
//! It is split into many small tables, so that growing or scanning one never holds up a score for
//! long. Each record is its own key, which saves an allocation per user.

use std::hash::{BuildHasher, Hasher, RandomState};
use std::hint::black_box;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use branches::prefetch_read_data;
use foldhash::SharedSeed;
use foldhash::quality::FoldHasher;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use parking_lot::RwLock;

use super::record::Record;
use crate::threads::give_way;

/// A power of two.
const STRIPES: usize = 4096;
/// The ids whose records are fetched together.
pub const GROUP_IDS: usize = 64;

type Table = HashTable<Record>;

pub struct Stripes {
    tables: Box<[RwLock<Table>]>,
    /// Secret, because visitors choose their ids. A snapshot keeps it, and so loads table by table.
    seed: OnceLock<(u64, SharedSeed)>,
    totals: [AtomicUsize; 3],
}

/// Users, events and bytes.
type Totals = [usize; 3];

fn totals_of(record: &Record) -> Totals {
    if record.is_empty() { [0; 3] } else { [1, record.events(), record.heap_bytes()] }
}

/// An id with its hash.
#[derive(Clone, Copy)]
pub struct Key<'a> {
    id: &'a str,
    hash: u64,
}

/// Brings a table's records into the cache, so that their misses overlap.
fn prefetch(table: &Table) {
    table.iter().for_each(Record::prefetch);
}

impl Default for Stripes {
    fn default() -> Self {
        Self::new(STRIPES)
    }
}

impl Stripes {
    /// For a few records that one request reads.
    pub fn single() -> Self {
        Self::new(1)
    }

    fn new(stripes: usize) -> Self {
        let tables = (0..stripes).map(|_| RwLock::default()).collect();
        Self { tables, seed: OnceLock::new(), totals: Default::default() }
    }

    pub fn all(&self) -> Range<usize> {
        0..self.tables.len()
    }

    pub fn count(&self) -> usize {
        self.totals[0].load(Relaxed)
    }

    pub fn events(&self) -> usize {
        self.totals[1].load(Relaxed)
    }

    pub fn bytes(&self) -> usize {
        self.totals[2].load(Relaxed)
    }

    pub fn seed(&self) -> u64 {
        self.seeds().0
    }

    /// Has no effect once an id has been hashed.
    pub fn adopt_seed(&self, seed: u64) {
        self.seed.get_or_init(|| (seed, SharedSeed::from_u64(seed)));
    }

    /// Does not queue behind a writer who is waiting for a scan.
    pub fn read<R>(&self, id: &str, read: impl FnOnce(&Record) -> R) -> Option<R> {
        let hash = self.hash(id.as_bytes());
        let table = self.table(hash).read_recursive();
        // Asks for the bucket that the id most likely has while the table's own lookup is still
        // waiting for its control bytes, and then for all of the record's cache lines at once.
        let likely = table.get_bucket(hash as usize & (table.num_buckets() - 1));
        black_box(likely.map(Record::heap_bytes));
        let is_wanted = |record: &Record| {
            record.prefetch();
            record.id_bytes() == id.as_bytes()
        };
        table.find(hash, is_wanted).map(read)
    }

    /// Edits the id's record, which starts empty if there is none and goes if it ends empty.
    pub fn edit<R>(&self, id: &str, edit: impl FnOnce(&mut Record) -> R) -> R {
        self.edit_key(self.key(id), edit)
    }

    pub fn edit_key<R>(&self, Key { id, hash }: Key<'_>, edit: impl FnOnce(&mut Record) -> R) -> R {
        let mut table = self.table(hash).write();
        let allocated = table.allocation_size();
        if table.len() == table.capacity() {
            // The table is about to grow, which hashes every id again.
            prefetch(&table);
        }
        let entry = table.entry(
            hash,
            |record| record.id_bytes() == id.as_bytes(),
            |r| self.hash(r.id_bytes()),
        );
        let mut entry = entry.or_insert_with(|| Record::new(id));
        let mut before = totals_of(entry.get());
        let result = edit(entry.get_mut());
        let mut after = totals_of(entry.get());
        if entry.get().is_empty() {
            entry.remove();
        }
        before[2] += allocated;
        after[2] += table.allocation_size();
        self.account(before, after);
        result
    }

    pub fn insert(&self, record: Record) {
        let hash = self.hash(record.id_bytes());
        let mut table = self.table(hash).write();
        let allocated = table.allocation_size();
        let is_same = |known: &Record| known.id_bytes() == record.id_bytes();
        if let Entry::Vacant(place) = table.entry(hash, is_same, |r| self.hash(r.id_bytes())) {
            self.account([0; 3], totals_of(&record));
            place.insert(record);
        }
        self.account([0, 0, allocated], [0, 0, table.allocation_size()]);
    }

    /// Yields each item with its key, and with its record on the way into the cache.
    pub fn prefetching<'a, T>(
        &'a self,
        items: &'a [T],
        id_of: impl Fn(&'a T) -> &'a str + 'a,
    ) -> impl Iterator<Item = (&'a T, Key<'a>)> {
        items.chunks(GROUP_IDS).flat_map(move |group| {
            let keys: Vec<_> = group.iter().map(|item| self.key(id_of(item))).collect();
            self.prefetch(keys.iter().map(|key| key.hash));
            group.iter().zip(keys)
        })
    }

    /// A stage at a time, in loops so short that their cache misses overlap. The locks come first,
    /// because taking one waits for the loads before it.
    pub fn prefetch(&self, hashes: impl Iterator<Item = u64> + Clone) {
        hashes.clone().for_each(|hash| prefetch_read_data::<_, 0>(self.table(hash)));
        let tables: Vec<_> =
            hashes.clone().map(|hash| self.table(hash).try_read_recursive()).collect();
        let found =
            tables.iter().zip(hashes).map(|(table, hash)| table.as_ref()?.find(hash, |_| true));
        let records: Vec<_> = found.collect();
        records.into_iter().flatten().for_each(Record::prefetch);
    }

    /// Visits one stripe's records, holding up that stripe's writers meanwhile.
    pub fn scan(&self, stripe: usize, visit: impl FnMut(&Record)) {
        give_way();
        let table = self.tables[stripe].read();
        prefetch(&table);
        table.iter().for_each(visit);
    }

    /// Edits each record of one stripe, and gives back the memory that this frees.
    pub fn edit_all(&self, stripe: usize, mut edit: impl FnMut(&mut Record)) {
        give_way();
        let mut table = self.tables[stripe].write();
        let allocated = table.allocation_size();
        prefetch(&table);
        table.retain(|record| {
            let before = totals_of(record);
            edit(record);
            record.shrink();
            self.account(before, totals_of(record));
            !record.is_empty()
        });
        if table.len() <= table.capacity() / 4 {
            table.shrink_to_fit(|record| self.hash(record.id_bytes()));
        }
        self.account([0, 0, allocated], [0, 0, table.allocation_size()]);
    }

    fn account(&self, before: Totals, after: Totals) {
        for ((total, before), after) in self.totals.iter().zip(before).zip(after) {
            if after != before {
                total.fetch_add(after.wrapping_sub(before), Relaxed);
            }
        }
    }

    fn seeds(&self) -> &(u64, SharedSeed) {
        self.seed.get_or_init(|| {
            let seed = RandomState::new().hash_one(());
            (seed, SharedSeed::from_u64(seed))
        })
    }

    fn key<'a>(&self, id: &'a str) -> Key<'a> {
        Key { id, hash: self.hash(id.as_bytes()) }
    }

    pub fn hash(&self, id: &[u8]) -> u64 {
        let (seed, shared) = self.seeds();
        let mut hasher = FoldHasher::with_seed(*seed, shared);
        hasher.write(id);
        hasher.finish()
    }

    /// The tables use a hash's lowest and highest bits, so the stripe comes from the middle.
    fn table(&self, hash: u64) -> &RwLock<Table> {
        &self.tables[(hash >> 32) as usize & (self.tables.len() - 1)]
    }
}
