//! Durability: a log of records and snapshots of the state that they build.
//!
//! Nothing here knows what a record or a chunk means; that is the [`State`]'s business.
//! `docs/durability.md` states the promise and `docs/formats/` the layouts.

pub mod batch;
pub mod bytes;
pub mod disk;
mod error;
mod files;
mod frame;
mod journal;
pub mod kafka;
mod log;
pub mod models;
mod recovery;
pub mod snapshot;
mod snapshotter;
mod state;
mod writer;

pub use error::{CommitError, Error};
pub use journal::{Journal, Options, Stats};
pub use recovery::{read, read_from};
pub use state::{Damage, State};
