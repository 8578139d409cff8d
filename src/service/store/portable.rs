//! Records and tombstones as bytes that another store can read. Site ids and symbols are local to
//! a store, so these carry the names. `docs/formats/topic.md` has the layout.

use bytemuck::cast_slice;
use foldhash::HashMap;

use super::erasure::Tombstone;
use super::record::{Record, SECTIONS, Section};
use super::{SiteId, Store};
use crate::domain::history::Entry;
use crate::domain::limits::ID_BYTES;
use crate::domain::names::{NameTable, Symbol};
use crate::domain::time::Millis;
use crate::storage::Damage;
use crate::storage::bytes::{Cursor, push_text};

/// About 200 KiB at most.
const TOMBSTONES_PER_CHUNK: usize = 2048;

impl Store {
    /// Appends all that is held under `id`, which may be nothing.
    pub fn write_portable(&self, id: &str, bytes: &mut Vec<u8>) {
        let record = self.users.read(id, Record::clone).unwrap_or_else(|| Record::new(id));
        let sites = self.sites.load();
        push_text(bytes, id);
        push_count(bytes, record.runs().count());
        for run in record.runs() {
            let (site, mut words) = (&sites[run.site.index()], run.words.to_vec());
            push_text(bytes, &site.name);
            bytes.push(run.section as u8);
            if let Some(table) = site.names.tables().get(run.section as usize) {
                write_names(table, entries(&mut words, run.section), bytes);
            }
            push_count(bytes, words.len());
            bytes.extend_from_slice(cast_slice(&words));
        }
    }

    /// Reads a record against this store's sites and names, without adding it.
    pub(super) fn read_portable(&self, cursor: &mut Cursor<'_>) -> Result<Record, Damage> {
        let malformed = || Damage::new("a record from another node is malformed");
        let id = Some(cursor.text()?).filter(|id| id.len() <= ID_BYTES).ok_or_else(malformed)?;
        let mut record = Record::new(id);
        for _ in 0..cursor.u32()? {
            let site = self.site(cursor.text()?);
            let section = *SECTIONS.get(usize::from(cursor.u8()?)).ok_or_else(malformed)?;
            let table = site.names.tables().get(section as usize).copied();
            let symbols = table.map(|table| read_names(table, cursor)).transpose()?;
            let words = (0..cursor.u32()?).map(|_| cursor.u64());
            let mut words = words.collect::<Result<Vec<_>, _>>()?;
            if let Some(symbols) = symbols {
                for entry in entries(&mut words, section) {
                    let symbol = symbols.get(entry.symbol().index()).ok_or_else(malformed)?;
                    *entry = Entry::new(entry.time(), *symbol);
                }
            }
            record.splice(site.id, section, 0..0, &words);
        }
        if record.is_empty() { Ok(record) } else { Record::from_bytes(record.as_bytes()) }
    }

    /// Takes over what `other` holds under an id that this store does not have.
    pub fn adopt(&self, other: &Self, id: &str) -> Result<(), Damage> {
        let mut bytes = Vec::new();
        other.write_portable(id, &mut bytes);
        self.read_portable(&mut Cursor::new(&bytes)).map(|record| self.users.insert(record))
    }

    /// In chunks that each fit a message.
    pub fn portable_tombstones(&self) -> Vec<Vec<u8>> {
        let (tombstones, sites) = (self.tombstones.all(), self.sites.load());
        let write = |chunk: &[(Tombstone, Millis)]| {
            let mut bytes = Vec::new();
            for (Tombstone { digest, site, receipt }, time) in chunk {
                push_text(&mut bytes, sites.get(site.index()).map_or("", |site| &site.name));
                bytes.extend(digest.to_le_bytes());
                bytes.extend(receipt.to_le_bytes());
                bytes.extend(time.to_le_bytes());
            }
            bytes
        };
        tombstones.chunks(TOMBSTONES_PER_CHUNK).map(write).collect()
    }

    pub fn adopt_tombstones(&self, chunk: &[u8]) -> Result<(), Damage> {
        let mut cursor = Cursor::new(chunk);
        while !cursor.is_empty() {
            let site = cursor.text()?;
            let digest = u128::from(cursor.u64()?) | u128::from(cursor.u64()?) << 64;
            let (receipt, time) = (cursor.u64()?, cursor.u64()? as Millis);
            let site = if site.is_empty() { SiteId::ALL } else { self.site(site).id };
            self.tombstones.add(Tombstone { digest, site, receipt }, time);
        }
        Ok(())
    }
}

fn push_count(bytes: &mut Vec<u8>, count: usize) {
    bytes.extend((count as u32).to_le_bytes());
}

/// The words that hold a symbol. A conversion's second word is its order.
fn entries(words: &mut [u64], section: Section) -> impl Iterator<Item = &mut Entry> {
    let step = if section == Section::Conversions { 2 } else { 1 };
    bytemuck::cast_slice_mut::<_, Entry>(words).iter_mut().step_by(step)
}

/// Writes the distinct names, and makes each entry's symbol its name's place among them.
fn write_names<'a>(
    table: &NameTable,
    entries: impl Iterator<Item = &'a mut Entry>,
    bytes: &mut Vec<u8>,
) {
    let (mut places, mut names) = (HashMap::default(), Vec::new());
    for entry in entries {
        let place = *places.entry(entry.symbol()).or_insert_with(|| {
            names.push(table.name(entry.symbol()));
            Symbol::new(names.len() as u32 - 1)
        });
        *entry = Entry::new(entry.time(), place);
    }
    push_count(bytes, names.len());
    names.iter().for_each(|name| push_text(bytes, name));
}

fn read_names(table: &NameTable, cursor: &mut Cursor<'_>) -> Result<Vec<Symbol>, Damage> {
    let no_room = || Damage::new("a site has used every symbol");
    (0..cursor.u32()?).map(|_| table.lend(cursor.text()?).ok_or_else(no_room)).collect()
}
