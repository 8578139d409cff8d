//! Snapshot files: a position in a log, and the state's chunks. They do not depend on which kind
//! of log that is.

use std::io;

use super::disk::{Disk, File};
use super::files::{self, Kind};
use super::frame::{self, Reader};
use super::{Damage, Error, State};
use crate::threads::give_way;

/// Syncing as the file grows keeps the log's own syncs from queueing behind one huge flush.
const SYNC_EVERY_BYTES: u64 = 4 << 20;
/// The kernel does not give way in the middle of a write.
const WRITE_BYTES: usize = 128 << 10;

/// Where replay starts. The snapshot holds every record below it, and perhaps some above.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Position {
    /// Which log the offsets count in.
    pub log: String,
    /// For each partition of that log, the first record to replay.
    pub offsets: Vec<u64>,
}

impl Position {
    fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = (self.offsets.len() as u32).to_le_bytes().to_vec();
        bytes.extend(self.offsets.iter().flat_map(|offset| offset.to_le_bytes()));
        bytes.extend(self.log.as_bytes());
        bytes
    }

    fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let (count, rest) = bytes.split_first_chunk()?;
        let (offsets, log) = rest.split_at_checked(u32::from_le_bytes(*count) as usize * 8)?;
        let offsets = offsets.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect();
        Some(Self { log: str::from_utf8(log).ok()?.to_owned(), offsets })
    }
}

/// Whether a start is likely to read a snapshot soon. If not, it is kept out of the page cache,
/// whose fresh pages cost more than the rest of writing it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Occasion {
    Running,
    Stopping,
}

/// Saves `state` durably as the snapshot numbered `number`, then removes the files with lower
/// numbers. `position` must have been noted before this call. Returns the snapshot's size.
pub fn write(
    disk: &dyn Disk,
    number: u64,
    position: &Position,
    state: &impl State,
    occasion: Occasion,
) -> Result<u64, Error> {
    let name = Kind::Snapshot.name(number);
    let size = files::publish(disk, &name, |file| fill(file, number, position, state, occasion))
        .and_then(|file| file.size())
        .map_err(Error::io("write", disk.path(&name)))?;
    files::prune(disk, number)?;
    Ok(size)
}

fn fill(
    file: &dyn File,
    number: u64,
    position: &Position,
    state: &impl State,
    occasion: Occasion,
) -> io::Result<()> {
    file.write_at(&frame::file_header(Kind::Snapshot), 0)?;
    let mut end = frame::FILE_HEADER_BYTES as u64;
    let mut synced = 0;
    let mut append = |payload: &[u8]| {
        for part in [&frame::header(payload, number, end)?[..]]
            .into_iter()
            .chain(payload.chunks(WRITE_BYTES))
        {
            give_way();
            file.write_at(part, end)?;
            end += part.len() as u64;
        }
        if end - synced >= SYNC_EVERY_BYTES {
            file.sync()?;
            synced = end;
            if occasion == Occasion::Running {
                file.uncache();
            }
        }
        Ok(())
    };
    append(&position.to_bytes())?;
    // The empty frame is reserved for the end.
    state.save(&mut |chunk| if chunk.is_empty() { Ok(()) } else { append(chunk) })?;
    append(&[])
}

/// An open snapshot. It stays readable even if a newer one replaces it.
pub struct Snapshot {
    reader: Reader,
    position: Position,
}

impl Snapshot {
    /// Opens the snapshot with the highest number, if there is any.
    pub fn newest(disk: &dyn Disk) -> Result<Option<Self>, Error> {
        Self::newest_among(disk, &files::list(disk)?)
    }

    pub(super) fn newest_among(disk: &dyn Disk, names: &[String]) -> Result<Option<Self>, Error> {
        let Some(&number) = Kind::Snapshot.numbers(names).last() else {
            return Ok(None);
        };
        let mut reader = Reader::open(disk, Kind::Snapshot, number)?;
        reader.check_file_header()?;
        let position = next_frame(&mut reader, |payload| {
            Position::from_bytes(payload).ok_or_else(|| Damage::new("its position is malformed"))
        })?;
        Ok(Some(Self { reader, position }))
    }

    pub fn number(&self) -> u64 {
        self.reader.number()
    }

    pub fn position(&self) -> &Position {
        &self.position
    }

    pub fn size(&self) -> u64 {
        self.reader.size()
    }

    /// Streams the chunks into `state`.
    pub fn load(mut self, state: &impl State) -> Result<(), Error> {
        let load = |chunk: &[u8]| match chunk {
            [] => Ok(false),
            _ => state.load(chunk).map(|()| true),
        };
        while next_frame(&mut self.reader, load)? {}
        if self.reader.remaining() > 0 {
            let damage = Damage::new("bytes follow its last frame");
            return Err(self.reader.damaged(self.reader.offset(), damage));
        }
        Ok(())
    }
}

/// A snapshot is published whole, so any flaw in it is damage.
fn next_frame<T>(
    reader: &mut Reader,
    parse: impl FnOnce(&[u8]) -> Result<T, Damage>,
) -> Result<T, Error> {
    let offset = reader.offset();
    let parsed = reader.frame()?.map_err(|flaw| Damage::new(flaw.describe())).and_then(parse);
    parsed.map_err(|damage| reader.damaged(offset, damage))
}
