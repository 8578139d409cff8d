//! What log and snapshot files share: a versioned header, then checksummed frames.

use std::io::{self, BufRead, BufReader, Read};
use std::path::PathBuf;

use super::disk::{Access, Disk, File};
use super::files::Kind;
use super::{Damage, Error};

/// Covers the framing and the layout of records and chunks.
const VERSION: u32 = 1;
pub const FILE_HEADER_BYTES: usize = 16;
pub const FRAME_HEADER_BYTES: usize = 12;

fn magic(kind: Kind) -> &'static [u8; 8] {
    match kind {
        Kind::Log => b"kehailog",
        Kind::Snapshot => b"kehaisnp",
    }
}

pub fn file_header(kind: Kind) -> [u8; FILE_HEADER_BYTES] {
    versioned_header(kind, VERSION)
}

fn versioned_header(kind: Kind, version: u32) -> [u8; FILE_HEADER_BYTES] {
    let mut header = [0; FILE_HEADER_BYTES];
    header[..8].copy_from_slice(magic(kind));
    header[8..12].copy_from_slice(&version.to_le_bytes());
    let checksum = crc32fast::hash(&header[..12]);
    header[12..].copy_from_slice(&checksum.to_le_bytes());
    header
}

/// The header of a frame that starts at `offset` in the file numbered `number`.
pub fn header(payload: &[u8], number: u64, offset: u64) -> io::Result<[u8; FRAME_HEADER_BYTES]> {
    let length = u32::try_from(payload.len()).map_err(io::Error::other)?;
    Ok(placed_header(length, crc32fast::hash(payload), number, offset))
}

/// The header's own checksum vouches for the length before it is trusted. It also covers the
/// frame's place, so a frame that was moved, or a file that was renamed, does not pass.
fn placed_header(length: u32, checksum: u32, number: u64, offset: u64) -> [u8; FRAME_HEADER_BYTES] {
    let mut header = [0; FRAME_HEADER_BYTES];
    header[..4].copy_from_slice(&length.to_le_bytes());
    header[4..8].copy_from_slice(&checksum.to_le_bytes());
    let mut own = crc32fast::Hasher::new();
    own.update(&header[..8]);
    own.update(&number.to_le_bytes());
    own.update(&offset.to_le_bytes());
    header[8..].copy_from_slice(&own.finalize().to_le_bytes());
    header
}

fn word_at(bytes: &[u8], at: usize) -> u32 {
    u32::from_le_bytes(std::array::from_fn(|index| bytes[at + index]))
}

/// Why no frame could be read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Flaw {
    Cut,
    BadHeader,
    BadPayload,
}

impl Flaw {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Cut => "the file ends too early",
            Self::BadHeader => "a frame's header fails its checksum",
            Self::BadPayload => "a frame's contents fail their checksum",
        }
    }
}

/// Reads a file from its start, through one reused buffer, up to the size that it had when opened.
pub struct Reader {
    kind: Kind,
    number: u64,
    path: PathBuf,
    source: BufReader<Cursor>,
    buffer: Vec<u8>,
    offset: u64,
    size: u64,
}

impl Reader {
    pub fn open(disk: &dyn Disk, kind: Kind, number: u64) -> Result<Self, Error> {
        let name = kind.name(number);
        let path = disk.path(&name);
        let file = disk.open(&name, Access::Read).map_err(Error::io("open", path.clone()))?;
        let size = file.size().map_err(Error::io("read", path.clone()))?;
        let source = BufReader::new(Cursor { file, offset: 0 });
        Ok(Self { kind, number, path, source, buffer: Vec::new(), offset: 0, size })
    }

    pub fn number(&self) -> u64 {
        self.number
    }

    pub fn offset(&self) -> u64 {
        self.offset
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    pub fn remaining(&self) -> u64 {
        self.size - self.offset
    }

    /// The next `count` bytes, or `None` if the file ends before them.
    pub fn take(&mut self, count: usize) -> Result<Option<&[u8]>, Error> {
        if count as u64 > self.remaining() {
            return Ok(None);
        }
        if self.buffer.len() < count {
            self.buffer.resize(count, 0);
        }
        self.offset += count as u64;
        match self.source.read_exact(&mut self.buffer[..count]) {
            Ok(()) => Ok(Some(&self.buffer[..count])),
            // A running server has cut off a write that failed.
            Err(cause) if cause.kind() == io::ErrorKind::UnexpectedEof => Ok(None),
            Err(cause) => Err(Error::io("read", self.path.clone())(cause)),
        }
    }

    /// Goes back to an offset that has been read before.
    pub fn rewind(&mut self, offset: u64) {
        self.source.consume(self.source.buffer().len());
        self.source.get_mut().offset = offset;
        self.offset = offset;
    }

    pub fn check_file_header(&mut self) -> Result<(), Error> {
        let kind = self.kind;
        let version = self.take(FILE_HEADER_BYTES)?.and_then(|header| {
            let version = word_at(header, 8);
            (header == versioned_header(kind, version)).then_some(version)
        });
        match version {
            Some(VERSION) => Ok(()),
            Some(version) if version > VERSION => {
                Err(Error::NewerVersion { file: self.path.clone(), version, supported: VERSION })
            }
            _ => Err(self.damaged(0, Damage::new("it does not start with a valid header"))),
        }
    }

    /// The next frame's payload.
    pub fn frame(&mut self) -> Result<Result<&[u8], Flaw>, Error> {
        let (number, offset) = (self.number, self.offset);
        let Some(header) = self.take(FRAME_HEADER_BYTES)? else {
            return Ok(Err(Flaw::Cut));
        };
        let (length, checksum) = (word_at(header, 0), word_at(header, 4));
        if header != placed_header(length, checksum, number, offset) {
            return Ok(Err(Flaw::BadHeader));
        }
        Ok(match self.take(length as usize)? {
            Some(payload) if crc32fast::hash(payload) == checksum => Ok(payload),
            Some(_) => Err(Flaw::BadPayload),
            None => Err(Flaw::Cut),
        })
    }

    pub fn damaged(&self, offset: u64, damage: Damage) -> Error {
        let file = self.path.clone();
        match self.kind {
            Kind::Log => Error::DamagedLog { file, offset, damage },
            Kind::Snapshot => Error::DamagedSnapshot { file, offset, damage },
        }
    }
}

/// A file as a stream.
struct Cursor {
    file: Box<dyn File>,
    offset: u64,
}

impl Read for Cursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read_at(buffer, self.offset)?;
        self.offset += count as u64;
        Ok(count)
    }
}
