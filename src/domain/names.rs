//! Interned names, so that an event holds a number and not a URL.
//!
//! - Symbols depend on the order of arrival, so no answer may depend on their numbers.
//! - Reading a name never waits for the index, which only writers use.
//! - A sweep frees the names that no history holds. Their symbols rest until the next sweep before
//!   they are used again, which outlasts any request. Longer readers take a [`Hold`].

use std::cmp::Ordering;
use std::hash::BuildHasher;
use std::hint::black_box;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use parking_lot::{Mutex, RwLock};
use smallvec::SmallVec;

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
    memos: Mutex<Vec<Weak<Cells>>>,
    count: AtomicUsize,
    bytes: AtomicUsize,
}

#[derive(Default)]
struct Index {
    slots: HashTable<Slot>,
    hasher: RandomState,
    next: u32,
    free: Vec<Symbol>,
    resting: Vec<Symbol>,
    sweep: u32,
}

impl Index {
    fn slot(&mut self, name: &str) -> Option<&mut Slot> {
        self.slots.find_mut(self.hasher.hash_one(name), |slot| *slot.name == *name)
    }
}

struct Slot {
    name: Arc<str>,
    symbol: Symbol,
    /// The sweep during or after which the name was last written, or [`PINNED`].
    used: u32,
}

impl NameTable {
    fn new() -> Self {
        Self {
            chunks: (0..Symbol::COUNT / CHUNK_NAMES).map(|_| Chunk::default()).collect(),
            index: Mutex::default(),
            memos: Mutex::default(),
            count: AtomicUsize::new(0),
            bytes: AtomicUsize::new(0),
        }
    }

    /// Empty for a symbol that names nothing.
    pub fn name(&self, symbol: Symbol) -> Arc<str> {
        let chunk = self.chunks[symbol.index() / CHUNK_NAMES].read();
        chunk.get(symbol.index() % CHUNK_NAMES).cloned().flatten().unwrap_or_default()
    }

    pub fn compare(&self, a: Symbol, b: Symbol) -> Ordering {
        if a == b { Ordering::Equal } else { self.name(a).cmp(&self.name(b)) }
    }

    pub fn find(&self, name: &str) -> Option<Symbol> {
        self.index.lock().slot(name).map(|slot| slot.symbol)
    }

    /// Fetches what interning these names will read, a stage at a time, so that the misses overlap.
    pub fn prefetch<'a>(&self, names: impl Iterator<Item = &'a str>) {
        let index = self.index.lock();
        let hashes: SmallVec<[u64; 32]> = names.map(|name| index.hasher.hash_one(name)).collect();
        let slots = hashes.into_iter().filter_map(|hash| index.slots.find(hash, |_| true));
        let names: SmallVec<[&[u8]; 32]> = slots.map(|slot| slot.name.as_bytes()).collect();
        let ends = names.iter().flat_map(|name| [name.first(), name.last()]).flatten();
        black_box(ends.fold(0, |sum, byte| sum ^ byte));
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
        if let Some(slot) = index.slot(name) {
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
        let Index { slots, hasher, free, resting, sweep, .. } = &mut *index;
        for cells in self.memos.lock().iter().filter_map(Weak::upgrade) {
            resting.iter().for_each(|&symbol| cells.forget(symbol));
        }
        self.count.fetch_sub(resting.len(), Relaxed);
        free.append(resting);
        for slot in slots.extract_if(|slot| slot.used < *sweep && !in_use(slot.symbol)) {
            self.set(slot.symbol, None);
            self.bytes.fetch_sub(slot.name.len() + OVERHEAD_BYTES, Relaxed);
            resting.push(slot.symbol);
        }
        if slots.len() < slots.capacity() / 4 {
            slots.shrink_to_fit(|slot| hasher.hash_one(&*slot.name));
        }
    }

    pub(super) fn register(&self, cells: &Arc<Cells>) {
        let mut memos = self.memos.lock();
        memos.retain(|memo| memo.strong_count() > 0);
        memos.push(Arc::downgrade(cells));
    }

    fn use_name(&self, index: &mut Index, name: &str, used: u32) -> Option<Symbol> {
        if let Some(slot) = index.slot(name) {
            slot.used = slot.used.max(used);
            return Some(slot.symbol);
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
        let name = Arc::<str>::from(name);
        self.count.fetch_add(1, Relaxed);
        self.bytes.fetch_add(name.len() + OVERHEAD_BYTES, Relaxed);
        self.set(symbol, Some(name.clone()));
        let hash = |slot: &Slot| index.hasher.hash_one(&*slot.name);
        let slot = Slot { name, symbol, used };
        index.slots.insert_unique(hash(&slot), slot, hash);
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
