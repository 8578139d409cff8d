//! Appending to the log, and getting it back into a known state after a failure.

use std::io;
use std::sync::Arc;

use super::{SEAL_BYTES, Tail, seal};
use crate::storage::Error;
use crate::storage::disk::{Access, Disk, File};
use crate::storage::files::{self, Kind};
use crate::storage::frame::{self, FILE_HEADER_BYTES, FRAME_HEADER_BYTES};

/// Only a restart reads the log. Giving its pages back this often lets the kernel use the same few
/// again, which costs far less than fresh ones.
const CACHED_BYTES: u64 = 1 << 20;

/// The writing end of the log.
pub struct Log {
    disk: Arc<dyn Disk>,
    file: Box<dyn File>,
    /// The numbers of the segment's first record and of the next record.
    first: u64,
    next: u64,
    /// Where the last good frame ends and its seal starts.
    end: u64,
    /// The bytes just before `end` that recovery found with no seal after them.
    unsealed: Vec<u8>,
    /// Whether the file may differ from what the fields above say.
    needs_repair: bool,
    buffer: Vec<u8>,
}

impl Log {
    /// Continues the log where replay ended. Call `repair` to cut a torn tail at once.
    pub fn resume(disk: Arc<dyn Disk>, tail: Tail) -> Result<Self, Error> {
        let name = Kind::Log.name(tail.first);
        let file = match tail.end {
            0 => create(&*disk, tail.first),
            _ => disk.open(&name, Access::Write),
        };
        Ok(Self {
            file: file.map_err(Error::io("write", disk.path(&name)))?,
            disk,
            first: tail.first,
            next: tail.next,
            end: tail.end.max(FILE_HEADER_BYTES as u64),
            unsealed: tail.unsealed,
            needs_repair: true,
            buffer: Vec::new(),
        })
    }

    /// Makes `records` durable with one write and one sync, and returns the bytes that they took.
    /// After an error, the log is as if they had never come.
    pub fn append<'a>(&mut self, records: impl Iterator<Item = &'a [u8]>) -> io::Result<u64> {
        self.repair()?;
        let count = self.encode(records)?;
        let bytes = self.buffer.len() as u64;
        if let Err(cause) = self.write_and_seal(self.end + bytes) {
            self.needs_repair = true;
            // Should this fail too, the next append starts by trying again.
            let _ = self.repair();
            return Err(cause);
        }
        if self.end / CACHED_BYTES != (self.end + bytes) / CACHED_BYTES {
            self.file.uncache();
        }
        self.end += bytes;
        self.next += count;
        Ok(bytes)
    }

    /// Fills the buffer with the last seal and a frame. The seal goes out again because it has not
    /// been synced yet, and a failed sync may have dropped it.
    fn encode<'a>(&mut self, records: impl Iterator<Item = &'a [u8]>) -> io::Result<u64> {
        self.buffer.clear();
        self.buffer.extend(seal(self.end));
        self.buffer.extend([0; FRAME_HEADER_BYTES]);
        let mut count = 0;
        for record in records {
            let length = u32::try_from(record.len()).map_err(io::Error::other)?;
            self.buffer.extend(length.to_le_bytes());
            self.buffer.extend_from_slice(record);
            count += 1;
        }
        let (header, payload) = self.buffer[SEAL_BYTES..].split_at_mut(FRAME_HEADER_BYTES);
        header.copy_from_slice(&frame::header(payload, self.first, self.end + SEAL_BYTES as u64)?);
        Ok(count)
    }

    fn write_and_seal(&self, new_end: u64) -> io::Result<()> {
        self.file.write_at(&self.buffer, self.end)?;
        self.file.sync()?;
        self.file.write_at(&seal(new_end), new_end)
    }

    /// Cuts whatever follows the last good frame. Retrying a failed sync would prove nothing, as
    /// the kernel may have dropped the pages; cutting them off and writing afresh is safe.
    pub fn repair(&mut self) -> io::Result<()> {
        if self.needs_repair {
            // These bytes may have been read from the cache after a failed sync.
            self.file.write_at(&self.unsealed, self.end - self.unsealed.len() as u64)?;
            self.file.truncate(self.end)?;
            self.file.sync()?;
            self.unsealed = Vec::new();
            self.disk.sync()?;
            self.file.write_at(&seal(self.end), self.end)?;
            self.needs_repair = false;
        }
        Ok(())
    }

    /// Starts a new segment unless this one is empty, and returns its number. All the records so
    /// far then lie in segments with lower numbers.
    pub fn roll(&mut self) -> io::Result<u64> {
        self.repair()?;
        if self.next > self.first {
            self.file = create(&*self.disk, self.next)?;
            self.first = self.next;
            self.end = FILE_HEADER_BYTES as u64;
            // The new name must be durable before a record or a snapshot relies on it.
            self.needs_repair = true;
            self.repair()?;
        }
        Ok(self.next)
    }
}

fn create(disk: &dyn Disk, first: u64) -> io::Result<Box<dyn File>> {
    let header = frame::file_header(Kind::Log);
    files::publish(disk, &Kind::Log.name(first), |file| file.write_at(&header, 0))
}
