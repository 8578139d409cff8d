//! What `kehai evaluate` shows: a short table, JSON, and one self-contained page.

mod charts;
mod data_check;
mod models;
mod page;
mod predictions;
mod reach;
mod segments;
mod table;
mod verdict;
mod words;

use std::path::Path;

use serde::Serialize;

pub use self::page::page;
pub use self::predictions::write_predictions;
pub use self::table::table;
use crate::domain::event::Reason;
use crate::input::files::{Summary, Tally};
use crate::learn::backtest::results::SiteResult;

/// Rises when a field of the JSON goes away or changes its meaning.
const JSON_FORMAT: u32 = 1;

#[derive(Debug, Serialize)]
pub struct Evaluation {
    format: u32,
    kehai: &'static str,
    /// Absent for a service's own state.
    pub input: Option<InputCheck>,
    pub sites: Vec<SiteResult>,
}

impl Evaluation {
    pub fn new(input: Option<InputCheck>, sites: Vec<SiteResult>) -> Self {
        Self { format: JSON_FORMAT, kehai: env!("CARGO_PKG_VERSION"), input, sites }
    }
}

/// What became of the files' rows. It quotes none of them, because reports get forwarded.
#[derive(Debug, Serialize)]
pub struct InputCheck {
    pub rows: u64,
    pub duplicates: u64,
    pub skipped: Vec<SkippedRows>,
}

impl InputCheck {
    pub fn new(summary: &Summary, duplicates: u64) -> Self {
        let skipped = |Tally { rows, first, place }: &Tally| {
            let path = summary.named_files().nth(place.file).map_or("", |(path, _)| path);
            let file = Path::new(path).file_name().unwrap_or_default().display();
            let reason = match first.reason {
                // These messages are fixed; the others may quote the row.
                Reason::NotAnEvent => first.message.clone(),
                reason => reason.label().replace('_', " "),
            };
            SkippedRows { reason, rows: *rows, first: format!("{file} line {}", place.line) }
        };
        Self {
            rows: summary.rows(),
            duplicates,
            skipped: summary.unused.iter().map(skipped).collect(),
        }
    }
}

#[derive(Debug, Serialize)]
pub struct SkippedRows {
    pub reason: String,
    pub rows: u64,
    /// The file and line of the first.
    pub first: String,
}
