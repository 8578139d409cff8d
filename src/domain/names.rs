//! Interned names, so that an event holds a number and not a URL.
//!
//! - Symbols depend on the order of arrival, so no answer may depend on their numbers.
//! - Reading a name never waits for the index, which only writers use.
//! - A sweep frees the names that no history holds. Their symbols rest until the next sweep before
//!   they are used again, which outlasts any request. Longer readers take a [`Hold`].

use std::cmp::Ordering;
use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use hashbrown::HashTable;
use parking_lot::{Mutex, RwLock};
use siphasher::sip128::SipHasher13;

use super::memo::{Cells, Memo};
use super::page::depth_of;
use super::site::DEFAULT_GOAL;

pub const SYMBOL_BITS: u32 = 22;
const CHUNK_NAMES: usize = 1 << 15;
/// What a name costs beside its text: its allocation, its slots, and its cells in a few memos.
const OVERHEAD_BYTES: usize = 128;
const PINNED: u32 = u32::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Symbol(u32);

impl Symbol {
    pub const COUNT: usize = 1 << SYMBOL_BITS;
    /// Every site's goal table starts with the default goal.
    pub const DEFAULT_GOAL: Self = Self(0);

    pub fn new(bits: u32) -> Self {
        Self(bits % Self::COUNT as u32)
    }

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// One site's names.
pub struct Names {
    pub pages: Arc<NameTable>,
    pub actions: Arc<NameTable>,
    pub topics: Arc<NameTable>,
    pub goals: Arc<NameTable>,
    depths: Memo,
    holds: Arc<()>,
}

/// While one exists, no name of its site is freed.
pub struct Hold(#[expect(dead_code, reason = "only counted")] Arc<()>);

impl Default for Names {
    fn default() -> Self {
        let [pages, actions, topics, goals] = [(); 4].map(|()| Arc::new(NameTable::new()));
        goals.pin(DEFAULT_GOAL);
        Self { depths: Memo::new(&pages), pages, actions, topics, goals, holds: Arc::default() }
    }
}

impl Names {
    pub fn tables(&self) -> [&NameTable; 4] {
        [&self.pages, &self.actions, &self.topics, &self.goals]
    }

    pub fn depth(&self, page: Symbol) -> u32 {
        self.depths.get(page, depth_of)
    }

    pub fn hold(&self) -> Hold {
        Hold(self.holds.clone())
    }

    pub fn is_held(&self) -> bool {
        Arc::strong_count(&self.holds) > 1
    }
}

type Chunk = RwLock<Vec<Option<Arc<str>>>>;

pub struct NameTable {
    chunks: Box<[Chunk]>,
    index: Mutex<Index>,
    hasher: SipHasher13,
    memos: Mutex<Vec<Weak<Cells>>>,
    count: AtomicUsize,
    bytes: AtomicUsize,
}

#[derive(Default)]
struct Index {
    slots: HashTable<Slot>,
    next: u32,
    free: Vec<Symbol>,
    resting: Vec<Symbol>,
    sweep: u32,
}

impl Index {
    #[inline]
    fn slot(&mut self, digest: Digest) -> Option<&mut Slot> {
        self.slots.find_mut(digest.0, |slot| slot.digest == digest)
    }
}

/// Stands for a name in the index, which spares a lookup the cache miss of reading the text. It has
/// 128 bits and a secret key, so no two names share one, by chance or by design.
type Digest = (u64, u64);

struct Slot {
    digest: Digest,
    symbol: Symbol,
    /// The sweep during or after which the name was last written, or [`PINNED`].
    used: u32,
}

impl Slot {
    fn used_in(&mut self, sweep: u32) -> Symbol {
        self.used = self.used.max(sweep);
        self.symbol
    }
}

impl NameTable {
    fn new() -> Self {
        let secret = RandomState::new();
        Self {
            hasher: SipHasher13::new_with_keys(secret.hash_one(0), secret.hash_one(1)),
            chunks: (0..Symbol::COUNT / CHUNK_NAMES).map(|_| Chunk::default()).collect(),
            index: Mutex::default(),
            memos: Mutex::default(),
            count: AtomicUsize::new(0),
            bytes: AtomicUsize::new(0),
        }
    }

    /// Empty for a symbol that names nothing. It does not queue behind a writer, who may be waiting
    /// for a reader of low priority.
    pub fn name(&self, symbol: Symbol) -> Arc<str> {
        let chunk = self.chunks[symbol.index() / CHUNK_NAMES].read_recursive();
        chunk.get(symbol.index() % CHUNK_NAMES).cloned().flatten().unwrap_or_default()
    }

    pub fn compare(&self, a: Symbol, b: Symbol) -> Ordering {
        if a == b { Ordering::Equal } else { self.name(a).cmp(&self.name(b)) }
    }

    pub fn find(&self, name: &str) -> Option<Symbol> {
        self.index.lock().slot(self.digest(name)).map(|slot| slot.symbol)
    }

    /// [`Self::intern`] for those of the names that are known already. Their cache misses overlap.
    pub fn intern_known<'a>(
        &self,
        names: impl Iterator<Item = Option<&'a str>>,
    ) -> Vec<Option<Symbol>> {
        let digests: Vec<_> = names.map(|name| Some(self.digest(name?))).collect();
        let mut index = self.index.lock();
        let sweep = index.sweep;
        digests.iter().map(|&digest| Some(index.slot(digest?)?.used_in(sweep))).collect()
    }

    /// `None` when every symbol is taken.
    pub fn intern(&self, name: &str) -> Option<Symbol> {
        let mut index = self.index.lock();
        let sweep = index.sweep;
        self.use_name(&mut index, name, sweep)
    }

    /// Interns a name that no stored history holds, so that it outlasts the next sweep.
    pub fn lend(&self, name: &str) -> Option<Symbol> {
        let mut index = self.index.lock();
        let next_sweep = index.sweep + 1;
        self.use_name(&mut index, name, next_sweep)
    }

    /// Interns a name for good, for a model or a segment that refers to it.
    pub fn pin(&self, name: &str) -> Option<Symbol> {
        self.use_name(&mut self.index.lock(), name, PINNED)
    }

    /// The symbols that cannot be given out now.
    pub fn count(&self) -> usize {
        self.count.load(Relaxed)
    }

    /// Every symbol's index is below this.
    pub fn bound(&self) -> usize {
        self.index.lock().next as usize
    }

    pub fn bytes(&self) -> usize {
        self.bytes.load(Relaxed)
    }

    /// Puts back a saved name. Symbols must ascend and names must differ.
    pub fn restore(&self, symbol: Symbol, name: &str) -> bool {
        let mut index = self.index.lock();
        if let Some(slot) = index.slot(self.digest(name)) {
            return slot.symbol == symbol;
        }
        let next = index.next;
        if symbol.0 < next {
            return false;
        }
        index.free.extend((next..symbol.0).map(Symbol));
        index.next = symbol.0 + 1;
        self.add(&mut index, name, symbol, 0);
        true
    }

    /// Names written from now on survive the sweep, whether or not its scan meets them.
    pub fn begin_sweep(&self) {
        self.index.lock().sweep += 1;
    }

    /// Frees the names that are neither `in_use` nor written since [`Self::begin_sweep`].
    pub fn end_sweep(&self, in_use: impl Fn(Symbol) -> bool) {
        let mut index = self.index.lock();
        let Index { slots, free, resting, sweep, .. } = &mut *index;
        for cells in self.memos.lock().iter().filter_map(Weak::upgrade) {
            resting.iter().for_each(|&symbol| cells.forget(symbol));
        }
        self.count.fetch_sub(resting.len(), Relaxed);
        free.append(resting);
        for slot in slots.extract_if(|slot| slot.used < *sweep && !in_use(slot.symbol)) {
            self.bytes.fetch_sub(self.name(slot.symbol).len() + OVERHEAD_BYTES, Relaxed);
            self.set(slot.symbol, None);
            resting.push(slot.symbol);
        }
        if slots.len() < slots.capacity() / 4 {
            slots.shrink_to_fit(|slot| slot.digest.0);
        }
    }

    pub(super) fn register(&self, cells: &Arc<Cells>) {
        let mut memos = self.memos.lock();
        memos.retain(|memo| memo.strong_count() > 0);
        memos.push(Arc::downgrade(cells));
    }

    fn use_name(&self, index: &mut Index, name: &str, used: u32) -> Option<Symbol> {
        if let Some(slot) = index.slot(self.digest(name)) {
            return Some(slot.used_in(used));
        }
        let symbol = index.free.pop().or_else(|| {
            let symbol = ((index.next as usize) < Symbol::COUNT).then_some(Symbol(index.next))?;
            index.next += 1;
            Some(symbol)
        })?;
        self.add(index, name, symbol, used);
        Some(symbol)
    }

    fn add(&self, index: &mut Index, name: &str, symbol: Symbol, used: u32) {
        self.count.fetch_add(1, Relaxed);
        self.bytes.fetch_add(name.len() + OVERHEAD_BYTES, Relaxed);
        self.set(symbol, Some(name.into()));
        let digest = self.digest(name);
        index.slots.insert_unique(digest.0, Slot { digest, symbol, used }, |slot| slot.digest.0);
    }

    fn digest(&self, name: &str) -> Digest {
        self.hasher.hash(name.as_bytes()).as_u64()
    }

    fn set(&self, symbol: Symbol, name: Option<Arc<str>>) {
        let mut chunk = self.chunks[symbol.index() / CHUNK_NAMES].write();
        let place = symbol.index() % CHUNK_NAMES;
        if chunk.len() <= place {
            chunk.resize(place + 1, None);
        }
        chunk[place] = name;
    }
}
