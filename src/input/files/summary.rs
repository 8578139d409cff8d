//! What became of the rows of some files, and whether a command may go on with them.

use std::fmt;
use std::path::PathBuf;

use super::FileError;
use super::error::name_of;
use crate::domain::event::{Reason, Rejection};

/// A row's file, by its position among those read, and its line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub file: usize,
    pub line: u64,
}

/// What was understood of one file.
#[derive(Clone, Debug)]
pub struct FileSummary {
    pub format: &'static str,
    pub details: Vec<String>,
    /// Assumptions that the user may want to correct.
    pub warnings: Vec<String>,
}

/// The rows that were left out for one reason.
#[derive(Clone, Debug)]
pub struct Tally {
    pub rows: u64,
    pub first: Rejection,
    pub place: Place,
}

#[derive(Clone, Debug)]
pub struct Summary {
    names: Vec<String>,
    /// One for each file that was read to its end.
    pub files: Vec<FileSummary>,
    pub used: u64,
    pub unused: Vec<Tally>,
}

impl Summary {
    pub fn new(paths: &[PathBuf]) -> Self {
        let names = paths.iter().map(|path| name_of(path)).collect();
        Self { names, files: Vec::new(), used: 0, unused: Vec::new() }
    }

    #[inline]
    pub fn count(&mut self, place: Place, outcome: Result<(), Rejection>) {
        match outcome {
            Ok(()) => self.used += 1,
            Err(rejection) => self.leave_out(place, rejection),
        }
    }

    fn leave_out(&mut self, place: Place, rejection: Rejection) {
        // Skipped rows have a few fixed messages, each of which is a reason of its own.
        let same = |tally: &&mut Tally| {
            tally.first.reason == rejection.reason
                && (rejection.reason != Reason::NotAnEvent || tally.first == rejection)
        };
        match self.unused.iter_mut().find(same) {
            Some(tally) if place < tally.place => {
                *tally = Tally { rows: tally.rows + 1, first: rejection, place };
            }
            Some(tally) => tally.rows += 1,
            None => self.unused.push(Tally { rows: 1, first: rejection, place }),
        }
    }

    pub fn rows(&self) -> u64 {
        self.used + self.rows_where(|_| true)
    }

    /// The rows that were left out on purpose, such as assets and crawlers.
    pub fn skipped(&self) -> u64 {
        self.rows_where(is_skipped)
    }

    fn rows_where(&self, fits: impl Fn(Reason) -> bool) -> u64 {
        self.unused.iter().filter(|tally| fits(tally.first.reason)).map(|tally| tally.rows).sum()
    }

    /// Fails if more than 1% of the rows are malformed, or none is usable.
    pub fn verdict(&self) -> Result<(), FileError> {
        let (malformed, rows) = (self.rows_where(is_malformed), self.rows());
        let reasons =
            || -> String { self.remarks().iter().flat_map(|line| ["\n  ", line]).collect() };
        if malformed * 100 > rows {
            Err(FileError::TooManyMalformed { malformed, rows, reasons: reasons() })
        } else if self.used == 0 {
            let reasons =
                if rows == 0 { format!(": there are no rows{}", reasons()) } else { reasons() };
            Err(FileError::NothingUsable { files: self.names.join(", "), reasons })
        } else {
            Ok(())
        }
    }

    /// Each file's name, and what was understood of it.
    pub fn named_files(&self) -> impl Iterator<Item = (&str, &FileSummary)> {
        self.names.iter().map(String::as_str).zip(&self.files)
    }

    /// What a user should hear even when all went well: a line for each warning and each reason.
    pub fn remarks(&self) -> Vec<String> {
        let warnings = self.named_files().flat_map(|(name, file)| {
            file.warnings.iter().map(move |warning| format!("{name}: {warning}"))
        });
        let mut unused: Vec<_> = self.unused.iter().collect();
        unused.sort_by_key(|tally| (is_malformed(tally.first.reason), tally.place));
        let reasons = unused.into_iter().map(|Tally { rows, first, place }| {
            let verb = if is_skipped(first.reason) { "skipped" } else { "rejected" };
            let (rows, reason) = (Counted(*rows, "row"), first.reason.label());
            let (name, line) = (&self.names[place.file], place.line);
            format!("{rows} {verb} ({reason}), first at {name} line {line}: {first}")
        });
        warnings.chain(reasons).collect()
    }
}

/// A number and its noun, in the plural if need be.
pub struct Counted(pub u64, pub &'static str);

impl fmt::Display for Counted {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} {}{}", self.0, self.1, if self.0 == 1 { "" } else { "s" })
    }
}

/// Whether the row itself is wrong, rather than sound but of no use here.
fn is_malformed(reason: Reason) -> bool {
    use Reason::{BadLink, BadTimestamp, BadUrl, Malformed, TooLong};
    matches!(reason, Malformed | BadTimestamp | BadUrl | BadLink | TooLong)
}

fn is_skipped(reason: Reason) -> bool {
    matches!(reason, Reason::NotAnEvent | Reason::Crawler)
}
