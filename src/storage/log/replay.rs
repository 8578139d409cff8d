//! Replaying one segment, and telling a torn tail from damage.
//!
//! | where reading stops               | what follows  | verdict |
//! |-----------------------------------|---------------|---------|
//! | the file ends in a seal or frame  |               | torn    |
//! | a frame's contents are wrong      | nothing       | torn    |
//! | a frame's contents are wrong      | any byte      | damage  |
//! | a seal or a frame header is wrong | no valid seal | torn    |
//! | a seal or a frame header is wrong | a valid seal  | damage  |

use memchr::memmem;

use super::{SEAL_BYTES, SEAL_MARK, seal};
use crate::storage::frame::{FILE_HEADER_BYTES, Flaw, Reader};
use crate::storage::{Damage, Error, State};

const SEARCH_BYTES: u64 = 1 << 20;

/// How a segment ends.
#[derive(Debug, Default)]
pub struct Tail {
    /// The numbers of the segment's first record and of the record after its last.
    pub first: u64,
    pub next: u64,
    /// Where the last good frame ends; 0 if the segment has no header yet.
    pub end: u64,
    /// The last good frame and the seal before it, if no seal shows that they were synced.
    pub unsealed: Vec<u8>,
    /// The size of the unfinished write that ends the file.
    pub torn_bytes: u64,
}

/// Applies the segment's records to `state`.
pub fn replay(reader: &mut Reader, state: &impl State) -> Result<Tail, Error> {
    let mut tail = Tail { first: reader.number(), next: reader.number(), ..Tail::default() };
    if reader.size() < FILE_HEADER_BYTES as u64 {
        return Ok(Tail { torn_bytes: reader.size(), ..tail });
    }
    reader.check_file_header()?;
    tail.end = reader.offset();
    let mut sealed_end = tail.end;
    let stop = loop {
        if !read_seal(reader)? {
            break tail.end;
        }
        sealed_end = tail.end;
        let offset = reader.offset();
        let Some(records) = read_frame(reader, state)? else {
            break offset;
        };
        let overflow = || reader.damaged(offset, Damage::new("its records' numbers overflow"));
        tail.next = tail.next.checked_add(records).ok_or_else(overflow)?;
        tail.end = reader.offset();
    };
    tail.torn_bytes = reader.size() - stop;
    reader.rewind(sealed_end);
    tail.unsealed = reader.take((tail.end - sealed_end) as usize)?.unwrap_or_default().to_vec();
    Ok(tail)
}

/// Returns false at the end of the log.
fn read_seal(reader: &mut Reader) -> Result<bool, Error> {
    let offset = reader.offset();
    match reader.take(SEAL_BYTES)?.map(|bytes| bytes == seal(offset)) {
        Some(true) => Ok(true),
        Some(false) if seal_follows(reader)? => {
            Err(reader.damaged(offset, Damage::new("a seal is wrong")))
        }
        _ => Ok(false),
    }
}

/// Applies a frame and returns how many records it held, or `None` at the end of the log.
fn read_frame(reader: &mut Reader, state: &impl State) -> Result<Option<u64>, Error> {
    let offset = reader.offset();
    let flaw = match reader.frame()? {
        Ok(payload) => {
            let records = apply_all(payload, state);
            return records.map(Some).map_err(|damage| reader.damaged(offset, damage));
        }
        Err(flaw) => flaw,
    };
    let was_synced = match flaw {
        Flaw::Cut => false,
        Flaw::BadPayload => reader.remaining() > 0,
        Flaw::BadHeader => seal_follows(reader)?,
    };
    if was_synced { Err(reader.damaged(offset, Damage::new(flaw.describe()))) } else { Ok(None) }
}

fn apply_all(mut payload: &[u8], state: &impl State) -> Result<u64, Damage> {
    let mut count = 0;
    while !payload.is_empty() {
        let (record, rest) = payload
            .split_first_chunk()
            .and_then(|(length, rest)| rest.split_at_checked(u32::from_le_bytes(*length) as usize))
            .ok_or_else(|| Damage::new("a record runs past its frame"))?;
        state.apply(record)?;
        payload = rest;
        count += 1;
    }
    Ok(count)
}

/// Searches the rest of the file for proof that what came before was synced.
fn seal_follows(reader: &mut Reader) -> Result<bool, Error> {
    loop {
        let start = reader.offset();
        let Some(window) = reader.take(reader.remaining().min(SEARCH_BYTES) as usize)? else {
            return Ok(false);
        };
        let is_seal = |at: usize| window[at..].starts_with(&seal(start + at as u64));
        if memmem::find_iter(window, SEAL_MARK).any(is_seal) {
            return Ok(true);
        }
        if reader.remaining() == 0 {
            return Ok(false);
        }
        // A seal may straddle two windows.
        reader.rewind(reader.offset() - SEAL_BYTES as u64);
    }
}
