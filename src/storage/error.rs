//! What can go wrong with a data folder, and what the operator can do about it.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use super::Damage;

/// Why a data folder cannot be opened, read or saved to.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot {action} {path}: {cause}")]
    Io { action: &'static str, path: PathBuf, cause: io::Error },

    #[error(
        "another kehai server is using {dir}; stop it, or give this one a data folder of its own"
    )]
    Locked { dir: PathBuf },

    #[error(
        "{dir} is not a kehai data folder: {why}; name the folder that `kehai serve` keeps its \
         data in"
    )]
    NotDataFolder { dir: PathBuf, why: &'static str },

    #[error(
        "{file} is damaged at byte {offset}: {damage}. Nothing was changed. Either restore a \
         backup, or give up the events and erasures from there on: copy the folder, run \
         `truncate -s {offset} {file}` and remove any log files with higher numbers"
    )]
    DamagedLog { file: PathBuf, offset: u64, damage: Damage },

    #[error(
        "{file} is damaged at byte {offset}: {damage}. Nothing was changed. Either restore a \
         backup, or start on an empty data folder and send the events and erasures again"
    )]
    DamagedSnapshot { file: PathBuf, offset: u64, damage: Damage },

    #[error(
        "the log has a gap: {file}, which would hold the records from number {first} on, is \
         missing. Nothing was changed. Either put back the missing log or snapshot file, or \
         restore a backup, or give up the events and erasures from there on: copy the folder, run \
         `touch {file}` and remove any log files with higher numbers"
    )]
    Gap { file: PathBuf, first: u64 },

    #[error(
        "{file} has format version {version} (at byte 8), and this release reads up to version \
         {supported}. Nothing was changed. Either run the release that wrote it, or restore a \
         backup from before the upgrade"
    )]
    NewerVersion { file: PathBuf, version: u32, supported: u32 },

    #[error(
        "{file} is a snapshot of the log `{found}`, not of `{expected}`. Nothing was changed. \
         Either configure the log that it was taken from, or use another data folder"
    )]
    OtherLog { file: PathBuf, found: String, expected: String },

    #[error("a storage thread panicked; restart the server, which replays the log")]
    Panicked,

    #[error("the journal is closed")]
    Closed,
}

impl Error {
    /// For `map_err`: says what was being done, and to which file.
    pub(super) fn io(action: &'static str, path: PathBuf) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { action, path, cause }
    }
}

/// Why a record was not acknowledged.
#[derive(Debug, Clone, thiserror::Error)]
pub enum CommitError {
    #[error("the log cannot be written: {0}; free space on the data disk or repair it, then retry")]
    Disk(Arc<io::Error>),

    #[error(
        "the topic cannot be written: {0}. Some events may have arrived; sending all again is safe"
    )]
    Kafka(String),

    #[error("a record of {bytes} bytes is over the log's limit of {limit}; send smaller batches")]
    TooLarge { bytes: usize, limit: usize },

    #[error("the record was logged but cannot be applied: {0}")]
    Damage(#[from] Damage),

    #[error("the log is closed; retry once the server has restarted")]
    Closed,
}
