//! Event logs in the forms that people have them, read as streams.

mod access;
mod calendar;
mod cells;
mod columns;
mod error;
mod format;
mod ga4;
mod header;
mod json;
mod log;
mod near_miss;
mod options;
pub mod queries;
mod summary;
mod table;
mod text;
mod times;

use std::path::PathBuf;

pub use self::error::{FileError, Problem};
pub use self::log::Log;
pub use self::options::{DateOrder, FileOptions};
pub use self::summary::{Counted, FileSummary, Place, Summary, Tally};
pub use self::text::MAX_ROW_BYTES;
use super::field::owned;
use crate::domain::event::{RawEvent, Reason, Rejection};

/// Gives `each` every event in the files, and counts the rows that it or a reader turned down.
/// `progress` hears of each run of bytes read, of the [`total_bytes`].
///
/// Fails if more than 1% of the rows are malformed, or none is usable.
pub fn read(
    paths: &[PathBuf],
    options: &FileOptions,
    progress: impl FnMut(u64),
    each: impl FnMut(&RawEvent<'_>) -> Result<(), Rejection>,
) -> Result<Summary, FileError> {
    let summary = scan(paths, options, progress, each)?;
    summary.verdict().map(|()| summary)
}

/// [`read`], however many rows are left out.
///
/// Links with no time come last, at the time of the newest event, as if pushed just then.
pub fn scan(
    paths: &[PathBuf],
    options: &FileOptions,
    mut progress: impl FnMut(u64),
    mut each: impl FnMut(&RawEvent<'_>) -> Result<(), Rejection>,
) -> Result<Summary, FileError> {
    let mut summary = Summary::new(paths);
    let (mut newest, mut timeless) = (None, Vec::new());
    for (file, path) in paths.iter().enumerate() {
        let mut log = Log::open(path, paths.len() == 1, options, &mut progress)?;
        while log.advance(|line, row| {
            let place = Place { file, line };
            match row {
                Ok(link) if link.time.is_none() => timeless.push((place, owned(link))),
                Ok(event) => {
                    summary.count(place, each(event).map(|()| newest = newest.max(event.time)))
                }
                Err(rejection) => summary.count(place, Err(rejection)),
            }
        })? {}
        summary.files.push(log.summary());
    }
    for (place, link) in timeless {
        summary.count(place, each(&RawEvent { time: newest, ..link }));
    }
    Ok(summary)
}

/// The size of the files as stored, unless one is a pipe or cannot be seen.
pub fn total_bytes(paths: &[PathBuf]) -> Option<u64> {
    let size = |path: &PathBuf| path.metadata().ok().filter(|file| file.is_file()).map(|f| f.len());
    paths.iter().map(size).sum()
}

type Row<'a> = Result<RawEvent<'a>, Fault>;

/// Why a row gave no event.
enum Fault {
    /// The row is left out, and reading goes on.
    Row(Rejection),
    /// The row shows that no row of its file can be trusted.
    File(Problem),
}

impl From<Rejection> for Fault {
    fn from(rejection: Rejection) -> Self {
        Self::Row(rejection)
    }
}

/// A sound row that says nothing about a visitor.
fn skipped<'a>(what: &'static str) -> Row<'a> {
    Err(Rejection::new(Reason::NotAnEvent, what).into())
}
