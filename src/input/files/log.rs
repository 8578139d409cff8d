//! One file of events, in whichever format it turns out to have.

use std::path::Path;

use super::{
    Fault, FileError, Problem, Row, access,
    columns::Columns,
    header::Header,
    json::{Dialect, Json},
    options::FileOptions,
    summary::FileSummary,
    table::Table,
    text::{MAX_ROW_BYTES, Text, first_line, leading_lines},
    times::Times,
};
use crate::{
    domain::{
        admit::action_name,
        event::{RawEvent, Reason, Rejection, excerpt},
    },
    input::field::undamaged,
};

/// The first bytes of files that people mistake for logs.
const FOREIGN: [(&str, &str); 5] = [
    ("PK\x03\x04", "an Excel workbook or a zip archive"),
    ("PAR1", "a Parquet file"),
    ("Obj\x01", "an Avro file"),
    ("BZh", "compressed with bzip2"),
    ("\u{fffd}7zXZ", "compressed with xz"),
];

enum Format {
    Empty,
    Table(Table),
    Json(Json),
    Access,
}

pub struct Log<'a> {
    path: &'a Path,
    options: &'a FileOptions,
    text: Text<'a>,
    times: Times,
    format: Format,
}

impl<'a> Log<'a> {
    /// Opens a file, or standard input for `-`, and tells its format from its first lines.
    pub fn open(
        path: &'a Path,
        options: &'a FileOptions,
        progress: impl FnMut(u64) + 'a,
    ) -> Result<Self, FileError> {
        Self::open_as(path, options, progress, |text| format_of(text, options))
    }

    /// Opens a table whose header `check` accepts.
    pub(super) fn open_table(
        path: &'a Path,
        options: &'a FileOptions,
        check: impl FnOnce(&Header) -> Result<(), Problem>,
    ) -> Result<Self, FileError> {
        Self::open_as(
            path,
            options,
            |_| {},
            |text| {
                let header = Header::find(text, options).ok_or_else(|| unrecognised(text))?;
                check(&header).map(|()| Format::Table(Table::new(header)))
            },
        )
    }

    fn open_as(
        path: &'a Path,
        options: &'a FileOptions,
        progress: impl FnMut(u64) + 'a,
        format_of: impl FnOnce(&str) -> Result<Format, Problem>,
    ) -> Result<Self, FileError> {
        let failed = |problem| FileError::new(path, None, problem);
        let opened = Text::open(path, options.encoding, progress);
        let mut text = opened.map_err(|cause| failed(Problem::Io(cause)))?;
        text.fill().map_err(|cause| failed(Problem::reading(cause, text.compression)))?;
        // Without its byte-order mark, UTF-16 reads as text with a NUL beside each letter.
        if text.window().bytes().take(16).filter(|&byte| byte == 0).count() == 8 {
            return Err(failed(Problem::UnmarkedUtf16));
        }
        let format = format_of(text.window()).map_err(failed)?;
        if let Format::Table(table) = &format {
            text.advance(table.header.end);
        }
        Ok(Self { path, options, text, times: Times::new(options), format })
    }

    /// Reads on a little, giving `each` the rows found and their lines. Returns false at the end.
    pub fn advance(
        &mut self,
        mut each: impl FnMut(u64, Result<&RawEvent<'_>, Rejection>),
    ) -> Result<bool, FileError> {
        let stepped = self.step(&mut each);
        stepped.map_err(|problem| FileError::new(self.path, Some(self.text.line()), problem))
    }

    fn step(
        &mut self,
        each: &mut impl FnMut(u64, Result<&RawEvent<'_>, Rejection>),
    ) -> Result<bool, Problem> {
        self.fill()?;
        if let Format::Json(json) = &mut self.format {
            let gap = json.gap(self.text.window())?;
            self.text.advance(gap);
            self.fill()?;
        }
        let (text, line, damaged) = (self.text.window(), self.text.line(), self.text.is_damaged());
        let mut stopped = None;
        let mut deliver = |row: Row<'_>| match row.and_then(|event| checked(event, damaged)) {
            Ok(event) => each(line, Ok(&event)),
            Err(Fault::Row(rejection)) => each(line, Err(rejection)),
            Err(Fault::File(problem)) => stopped = Some(problem),
        };
        let length = match &mut self.format {
            Format::Json(json) => json.record(text, &mut self.times, deliver)?,
            Format::Empty => None,
            _ if text.is_empty() => None,
            Format::Table(table) => {
                let (row, length) = table.row(text, &mut self.times);
                row.into_iter().for_each(deliver);
                Some(length)
            }
            Format::Access => {
                let (row, length) = first_line(text);
                if !row.trim().is_empty() {
                    deliver(access::view(row, self.options.cookie.as_deref(), &mut self.times));
                }
                Some(length)
            }
        };
        match (stopped, length) {
            (Some(problem), _) => Err(problem),
            (None, Some(length)) if length > MAX_ROW_BYTES => Err(Problem::RowTooLong),
            (None, length) => {
                self.text.advance(length.unwrap_or(0));
                Ok(length.is_some())
            }
        }
    }

    fn fill(&mut self) -> Result<(), Problem> {
        self.text.fill().map_err(|cause| Problem::reading(cause, self.text.compression))
    }

    /// What was understood of the file so far.
    pub fn summary(&self) -> FileSummary {
        let format = match &self.format {
            Format::Empty => "empty",
            Format::Table(table) if table.only_links => "a cookie-sync table",
            Format::Table(_) => "a table of events",
            Format::Json(Json { dialect: Some(Dialect::Ga4), .. }) => "a GA4 export",
            Format::Json(Json { dialect: Some(Dialect::Segment), .. }) => "Segment messages",
            Format::Json(_) => "JSON events",
            Format::Access => "a combined access log",
        };
        let mut details = match (&self.format, &self.options.cookie) {
            (Format::Table(table), _) => table.header.describe(),
            (Format::Access, Some(name)) => vec![format!("user: cookie {name}")],
            (Format::Access, None) => vec!["user: a hash of address and browser".to_owned()],
            _ => Vec::new(),
        };
        details.extend(self.text.compression.map(|name| format!("compression: {name}")));
        FileSummary { format, details, warnings: self.warnings() }
    }

    fn warnings(&self) -> Vec<&'static str> {
        let decimal_ids = matches!(&self.format, Format::Table(table) if table.has_decimal_ids());
        let all = [
            (matches!(self.format, Format::Empty), "the file is empty"),
            (
                self.times.assumed_utc(),
                "times with no zone are read as UTC; --timezone names another",
            ),
            (
                decimal_ids,
                "every user_id ends in .0, as when a data frame turns integers into decimals; ids \
                 are text, so 12.0 is not the user 12: export the column as text",
            ),
        ];
        all.into_iter().filter_map(|(applies, warning)| applies.then_some(warning)).collect()
    }
}

/// What holds for an event from a file of any format.
#[inline]
fn checked(event: RawEvent<'_>, damaged: bool) -> Row<'_> {
    // Pushed without a time, an old event would count as happening now.
    if event.time.is_none() && event.event.as_deref().is_none_or(|name| action_name(name) != "link")
    {
        let message = "timestamp is missing; give the time of each row, or its key with --column";
        return Err(Rejection::new(Reason::BadTimestamp, message).into());
    }
    if damaged {
        return Ok(undamaged(
            event,
            "name the file's encoding with --encoding, such as shift_jis",
        )?);
    }
    Ok(event)
}

fn format_of(text: &str, options: &FileOptions) -> Result<Format, Problem> {
    let json = || Format::Json(Json::new(Columns::new(&options.columns)));
    let any_line = |fits: fn(&str) -> bool| leading_lines(text).any(|(_, line)| fits(line));
    if text.trim_start().is_empty() {
        return Ok(Format::Empty);
    }
    if starts_json(text) {
        return Ok(json());
    }
    // The first line of a log may be cut, so the later ones have a say too.
    match Header::find(text, options) {
        Some(header) if header.fields.len() > 1 => {
            Table::of_events(header, options).map(Format::Table)
        }
        _ if any_line(|line| access::Line::parse(line).is_some()) => Ok(Format::Access),
        _ if any_line(starts_json) => Ok(json()),
        Some(header) => Table::of_events(header, options).map(Format::Table),
        None => Err(unrecognised(text)),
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

fn unrecognised(text: &str) -> Problem {
    let first = leading_lines(text).map(|(_, line)| line).find(|line| !line.is_empty());
    match (FOREIGN.iter().find(|(magic, _)| text.starts_with(magic)), first) {
        (Some((_, kind)), _) => Problem::Foreign(kind),
        (None, None) => Problem::Empty,
        (None, Some(line)) => Problem::Unrecognised(excerpt(line)),
    }
}
