//! What kehai knows about visitors, as pure code: no clock, no disk, no network.

pub mod admit;
pub mod bidding;
pub mod dataset;
pub mod event;
pub mod features;
pub mod history;
pub mod limits;
pub mod memo;
pub mod names;
pub mod page;
pub mod pattern;
pub mod segment;
pub mod simulation;
pub mod site;
pub mod time;
pub mod timeline;

use sha2::{Digest, Sha256};

/// A hash that stays the same across runs, machines and releases.
pub fn stable_hash(parts: &[&str]) -> u64 {
    stable_digest(parts) as u64
}

/// The 128-bit form of [`stable_hash`], for when a collision would harm someone.
pub fn stable_digest(parts: &[&str]) -> u128 {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.len() as u32).to_le_bytes());
        hasher.update(part);
    }
    bytemuck::pod_read_unaligned::<u128>(&hasher.finalize()[..16]).to_le()
}
