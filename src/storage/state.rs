//! What storage needs from the state that it keeps.

use std::io;

/// State that records change and that snapshots hold.
pub trait State: Send + Sync + 'static {
    /// What applying a record tells the one who committed it.
    type Outcome: Send + 'static;

    /// Applies one record. Records come one at a time, in log order.
    ///
    /// Must be idempotent: recovery replays records that the snapshot may hold in whole or part.
    fn apply(&self, record: &[u8]) -> Result<Self::Outcome, Damage>;

    /// Yields the state in chunks of about 1 MiB, while `apply` goes on in another thread.
    ///
    /// `chunk` waits for the disk, so no lock that scoring needs may be held across it.
    fn save(&self, chunk: &mut dyn FnMut(&[u8]) -> io::Result<()>) -> io::Result<()>;

    /// Takes one chunk back. Chunks come in the order they were saved, before any record.
    fn load(&self, chunk: &[u8]) -> Result<(), Damage>;
}

/// What is wrong with stored bytes. Storage adds the file and the offset.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Damage(String);

impl Damage {
    pub fn new(what: impl Into<String>) -> Self {
        Self(what.into())
    }
}
