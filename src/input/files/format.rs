//! Tells a file's format from its first lines.

use super::columns::Columns;
use super::header::Header;
use super::json::{Dialect, Json};
use super::options::FileOptions;
use super::table::Table;
use super::text::leading_lines;
use super::{Problem, access};
use crate::domain::event::excerpt;

/// The first bytes of files that people mistake for logs.
const FOREIGN: [(&str, &str); 5] = [
    ("PK\x03\x04", "an Excel workbook or a zip archive"),
    ("PAR1", "a Parquet file"),
    ("Obj\x01", "an Avro file"),
    ("BZh", "compressed with bzip2"),
    ("\u{fffd}7zXZ", "compressed with xz"),
];

pub enum Format {
    Empty,
    Table(Table),
    Json(Json),
    Access,
}

impl Format {
    pub fn of(text: &str, options: &FileOptions) -> Result<Self, Problem> {
        let json = || Self::Json(Json::new(Columns::new(&options.columns)));
        let table = |header| Table::of_events(header).map(Self::Table);
        let any_line = |fits: fn(&str) -> bool| leading_lines(text).any(|(_, line)| fits(line));
        if text.trim_start().is_empty() {
            return Ok(Self::Empty);
        }
        if starts_json(text) {
            return Ok(json());
        }
        // The first line of a log may be cut, so the later ones have a say too.
        match Header::find(text, options) {
            Some(header) if header.fields.len() > 1 => table(header),
            _ if any_line(|line| access::Line::parse(line).is_some()) => Ok(Self::Access),
            _ if any_line(starts_json) => Ok(json()),
            Some(header) => table(header),
            None => Err(unrecognised(text)),
        }
    }

    pub fn table(&self) -> Option<&Table> {
        if let Self::Table(table) = self { Some(table) } else { None }
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Empty => "empty",
            Self::Table(table) if table.only_links => "a cookie-sync table",
            Self::Table(_) => "a table of events",
            Self::Json(Json { dialect: Some(Dialect::Ga4), .. }) => "a GA4 export",
            Self::Json(Json { dialect: Some(Dialect::Segment), .. }) => "Segment messages",
            Self::Json(_) => "JSON events",
            Self::Access => "a combined access log",
        }
    }
}

/// A title such as `[Report]` or `{{name}}` starts with a bracket too.
fn starts_json(text: &str) -> bool {
    let mut marks = text.bytes().filter(|byte| !byte.is_ascii_whitespace());
    matches!(
        (marks.next(), marks.next()),
        (Some(b'['), Some(b'{' | b']') | None) | (Some(b'{'), Some(b'"' | b'\'' | b'}') | None)
    )
}

pub fn unrecognised(text: &str) -> Problem {
    let first = leading_lines(text).map(|(_, line)| line).find(|line| !line.is_empty());
    match (FOREIGN.iter().find(|(magic, _)| text.starts_with(magic)), first) {
        (Some((_, kind)), _) => Problem::Foreign(kind),
        (None, None) => Problem::Empty,
        (None, Some(line)) => Problem::Unrecognised(excerpt(line)),
    }
}
