//! A number worked out once per name, then read without a lock.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use super::names::{NameTable, Symbol};

const CHUNK_CELLS: usize = 1 << 12;
/// A value that happens to equal this is only worked out again.
const UNSET: u32 = 0xFFFF_FFFE;

/// Always give one memo the same function.
pub struct Memo {
    table: Arc<NameTable>,
    cells: Arc<Cells>,
}

type Chunk = OnceLock<Box<[AtomicU32; CHUNK_CELLS]>>;

pub(super) struct Cells([Chunk; Symbol::COUNT / CHUNK_CELLS]);

impl Memo {
    pub fn new(table: &Arc<NameTable>) -> Self {
        let cells = Arc::new(Cells(std::array::from_fn(|_| OnceLock::new())));
        table.register(&cells);
        Self { table: table.clone(), cells }
    }

    #[inline]
    pub fn get(&self, symbol: Symbol, of_name: impl FnOnce(&str) -> u32) -> u32 {
        match self.cells.cell(symbol).map(|cell| cell.load(Relaxed)) {
            Some(value) if value != UNSET => value,
            _ => self.fill(symbol, of_name),
        }
    }

    #[cold]
    fn fill(&self, symbol: Symbol, of_name: impl FnOnce(&str) -> u32) -> u32 {
        let value = of_name(&self.table.name(symbol));
        let chunk = self.cells.0[symbol.index() / CHUNK_CELLS]
            .get_or_init(|| Box::new([const { AtomicU32::new(UNSET) }; CHUNK_CELLS]));
        chunk[symbol.index() % CHUNK_CELLS].store(value, Relaxed);
        value
    }
}

impl Cells {
    #[inline]
    fn cell(&self, symbol: Symbol) -> Option<&AtomicU32> {
        Some(&self.0[symbol.index() / CHUNK_CELLS].get()?[symbol.index() % CHUNK_CELLS])
    }

    pub(super) fn forget(&self, symbol: Symbol) {
        if let Some(cell) = self.cell(symbol) {
            cell.store(UNSET, Relaxed);
        }
    }
}
