//! The store as a snapshot's chunks. `docs/formats/snapshot.md` has the layout.
//!
//! Users come first. Names and tombstones follow, and so cover whatever the scan met.

use std::io;

use super::erasure::Tombstone;
use super::record::Record;
use super::sweep::Marks;
use super::{SiteId, Store};
use crate::domain::names::Symbol;
use crate::domain::time::Millis;
use crate::storage::Damage;
use crate::storage::bytes::{Cursor, push_text};
use crate::threads::give_way;

const SEED: u8 = 0;
const USERS: u8 = 1;
const SITE: u8 = 2;
const NAMES: u8 = 3;
const TOMBSTONES: u8 = 4;
const CHUNK_BYTES: usize = 1 << 20;

type Sink<'a> = &'a mut dyn FnMut(&[u8]) -> io::Result<()>;

/// Gathers items into chunks that each start with the same head.
struct Chunks<'a, 'b> {
    bytes: Vec<u8>,
    head: usize,
    sink: &'a mut Sink<'b>,
}

impl<'a, 'b> Chunks<'a, 'b> {
    fn new(head: &[u8], sink: &'a mut Sink<'b>) -> Self {
        Self { bytes: head.to_vec(), head: head.len(), sink }
    }

    fn send_if_over(&mut self, size: usize) -> io::Result<()> {
        if self.bytes.len() > self.head + size {
            (self.sink)(&self.bytes)?;
            self.bytes.truncate(self.head);
        }
        Ok(())
    }
}

impl Store {
    pub(super) fn save_chunks(&self, mut sink: Sink<'_>) -> io::Result<()> {
        let _scanning = self.scanning.lock();
        sink(&[&[SEED][..], &self.users.seed().to_le_bytes()].concat())?;
        let marks = self.save_users(&mut sink)?;
        // Copied before the sites are, so that it names no site that the snapshot lacks.
        // Between records: half an erasure's tombstones would keep replay from making the rest.
        let writing = self.writing.lock();
        let tombstones = self.tombstones.all();
        drop(writing);
        self.save_sites(&marks, &mut sink)?;
        let mut chunks = Chunks::new(&[TOMBSTONES], &mut sink);
        for (Tombstone { digest, site, receipt }, time) in tombstones {
            chunks.bytes.extend(digest.to_le_bytes());
            chunks.bytes.extend(site.0.to_le_bytes());
            chunks.bytes.extend(receipt.to_le_bytes());
            chunks.bytes.extend(time.to_le_bytes());
            chunks.send_if_over(CHUNK_BYTES)?;
        }
        chunks.send_if_over(0)
    }

    fn save_users(&self, sink: &mut Sink<'_>) -> io::Result<Marks> {
        let (mut marks, mut chunks) = (Marks::new(), Chunks::new(&[USERS], sink));
        for stripe in self.users.all() {
            let mut sites = None;
            self.users.scan(stripe, |record| {
                marks.mark(record, *sites.get_or_insert_with(|| self.sites.load().len()));
                chunks.bytes.extend((record.as_bytes().len() as u32 / 8).to_le_bytes());
                chunks.bytes.extend_from_slice(record.as_bytes());
            });
            chunks.send_if_over(CHUNK_BYTES)?;
        }
        chunks.send_if_over(0).map(|()| marks)
    }

    /// Leaves out the names that no one uses: a page's path can name an erased person.
    fn save_sites(&self, marks: &Marks, sink: &mut Sink<'_>) -> io::Result<()> {
        for site in self.sites.load_full().iter() {
            let id = site.id.0.to_le_bytes();
            let mut chunk = [&[SITE][..], &id].concat();
            push_text(&mut chunk, &site.name);
            sink(&chunk)?;
            for (index, table) in site.names.tables().into_iter().enumerate() {
                let mut chunks = Chunks::new(&[&[NAMES][..], &id, &[index as u8]].concat(), sink);
                let symbols = (0..table.bound() as u32).map(Symbol::new);
                for symbol in symbols.filter(|&symbol| marks.has(site.id, index, symbol)) {
                    give_way();
                    let name = table.name(symbol);
                    // Loading does not check that users' symbols have names, only that names differ.
                    if name.is_empty() {
                        continue;
                    }
                    chunks.bytes.extend((symbol.index() as u32).to_le_bytes());
                    push_text(&mut chunks.bytes, &name);
                    chunks.send_if_over(CHUNK_BYTES)?;
                }
                chunks.send_if_over(0)?;
            }
        }
        Ok(())
    }

    pub(super) fn load_chunk(&self, chunk: &[u8]) -> Result<(), Damage> {
        let mut cursor = Cursor::new(chunk);
        match cursor.u8()? {
            SEED => self.users.adopt_seed(cursor.u64()?),
            USERS => {
                while !cursor.is_empty() {
                    let words = cursor.u32()? as usize;
                    self.users.insert(Record::from_bytes(cursor.take(8 * words)?)?);
                }
            }
            SITE => {
                if SiteId(cursor.u32()?) != self.site(cursor.text()?).id {
                    return Err(Damage::new("a site is out of order"));
                }
            }
            NAMES => self.load_names(cursor)?,
            TOMBSTONES => {
                while !cursor.is_empty() {
                    let digest = u128::from(cursor.u64()?) | u128::from(cursor.u64()?) << 64;
                    let (site, receipt) = (SiteId(cursor.u32()?), cursor.u64()?);
                    self.tombstones
                        .add(Tombstone { digest, site, receipt }, cursor.u64()? as Millis);
                }
            }
            _ => return Err(Damage::new("a chunk is of no known kind")),
        }
        Ok(())
    }

    fn load_names(&self, mut cursor: Cursor<'_>) -> Result<(), Damage> {
        let sites = self.sites.load();
        let (site, table) = (cursor.u32()? as usize, usize::from(cursor.u8()?));
        let table = sites.get(site).and_then(|site| site.names.tables().get(table).copied());
        let table = table.ok_or_else(|| Damage::new("names belong to no known site"))?;
        while !cursor.is_empty() {
            if !table.restore(Symbol::new(cursor.u32()?), cursor.text()?) {
                return Err(Damage::new("a name is repeated or out of order"));
            }
        }
        Ok(())
    }
}
