//! Why reading stops.

use std::io;
use std::path::Path;

use super::text::{LEADING_LINES, MAX_ROW_BYTES};
use crate::domain::event::Rejection;

#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error("{place}: {problem}")]
    File { place: String, problem: Problem },
    #[error("{malformed} of {rows} rows are malformed, which is more than 1%{reasons}")]
    TooManyMalformed { malformed: u64, rows: u64, reasons: String },
    #[error("no usable event in {files}{reasons}")]
    NothingUsable { files: String, reasons: String },
}

impl FileError {
    pub(super) fn new(path: &Path, line: Option<u64>, problem: Problem) -> Self {
        let name = name_of(path);
        let place = line.map_or_else(|| name.clone(), |line| format!("{name} line {line}"));
        Self::File { place, problem }
    }
}

/// What is wrong with one file as a whole.
#[derive(Debug, thiserror::Error)]
pub enum Problem {
    #[error("cannot be read: {0}")]
    Io(io::Error),
    #[error("the {compression} data is cut short or damaged ({cause}); copy the file again")]
    Compressed { compression: &'static str, cause: io::Error },
    #[error("the file is empty")]
    Empty,
    #[error("this is {0}; save it as CSV or JSON lines, plain or with gzip or zstd")]
    Foreign(&'static str),
    #[error("this is UTF-16 with no byte-order mark; pass --encoding utf-16le or utf-16be")]
    UnmarkedUtf16,
    #[error(
        "no header such as user_id,timestamp,url is in the first {LEADING_LINES} lines, and this \
         is neither JSON nor a combined access log; it starts {0}. Name other columns with \
         --column FIELD=NAME, and another encoding with --encoding"
    )]
    Unrecognised(String),
    #[error("there is no {field} column among {names}; name it with --column {field}=NAME")]
    MissingColumn { field: &'static str, names: String },
    #[error("--column names {name}, but the columns are {names}")]
    NoSuchColumn { name: String, names: String },
    #[error(
        "{name} is one of two columns that could be {field}; choose with --column {field}=NAME, \
         or remove one"
    )]
    TwoColumns { field: &'static str, name: String },
    #[error(
        "the date {0} is ambiguous: the day or the month may come first; pass --date-order dmy, \
         mdy or ymd"
    )]
    AmbiguousDate(String),
    #[error(
        "the date {0} has its day and month in another order than earlier dates or --date-order"
    )]
    MixedDates(String),
    #[error("the row is longer than {MAX_ROW_BYTES} bytes")]
    RowTooLong,
    #[error("the array is not valid JSON {0}")]
    BrokenArray(String),
    /// In a file of queries, where each row must have its answer.
    #[error("{0}")]
    BadRow(Rejection),
}

impl Problem {
    pub(super) fn reading(cause: io::Error, compression: Option<&'static str>) -> Self {
        match compression {
            Some(compression) if cause.raw_os_error().is_none() => {
                Self::Compressed { compression, cause }
            }
            _ => Self::Io(cause),
        }
    }
}

pub(super) fn name_of(path: &Path) -> String {
    if path == Path::new("-") { "standard input".to_owned() } else { path.display().to_string() }
}
