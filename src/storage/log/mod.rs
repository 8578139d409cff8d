//! The local log: numbered records in segment files, each named after its first record.
//!
//! A segment is a header, then seals and frames in turn. A frame holds the records of one group
//! commit. Two invariants let recovery tell a torn write from damage:
//!
//! - Nothing is written after a frame until the frame is synced.
//! - A seal is written after each sync and before the acknowledgement.

mod append;
mod replay;

pub use append::Log;
pub use replay::{Tail, replay};

use super::snapshot::Position;

const SEAL_BYTES: usize = 16;
/// No UTF-8 text holds the byte 0xFF, so no id or URL in a record can pose as a seal.
const SEAL_MARK: &[u8; 8] = b"\xffsynced\xff";

/// Says that every byte before `offset`, its own place, has been synced.
fn seal(offset: u64) -> [u8; SEAL_BYTES] {
    let mut seal = [0; SEAL_BYTES];
    seal[..8].copy_from_slice(SEAL_MARK);
    seal[8..].copy_from_slice(&offset.to_le_bytes());
    seal
}

/// The local log's position before the record numbered `next`.
pub fn position(next: u64) -> Position {
    Position { log: "local".to_owned(), offsets: vec![next] }
}
