//! One file of events, in whichever format it turns out to have.

use std::path::Path;

use super::format::{Format, unrecognised};
use super::header::Header;
use super::options::FileOptions;
use super::summary::FileSummary;
use super::table::Table;
use super::text::{MAX_ROW_BYTES, Text, first_line};
use super::times::Times;
use super::{Fault, FileError, Problem, Row, access, near_miss};
use crate::domain::admit::action_name;
use crate::domain::event::{RawEvent, Reason, Rejection};
use crate::input::field::undamaged;

pub struct Log<'a> {
    path: &'a Path,
    options: &'a FileOptions,
    text: Text<'a>,
    times: Times,
    format: Format,
    unmet_flag: Option<Problem>,
    /// The first event name that only looks like a page view's or a conversion's.
    near_miss: Option<String>,
}

impl<'a> Log<'a> {
    /// Opens one of a command's files; `-` is standard input.
    pub fn open(
        path: &'a Path,
        is_only_file: bool,
        options: &'a FileOptions,
        progress: impl FnMut(u64) + 'a,
    ) -> Result<Self, FileError> {
        let log = Self::open_as(path, options, progress, |text| Format::of(text, options))?;
        // Among several files, a `--column` may be meant for another, so it only earns a warning.
        match log.format.table().and_then(|table| table.header.unmet_flag(options)) {
            Some(problem) if is_only_file => Err(FileError::new(path, None, problem)),
            unmet_flag => Ok(Self { unmet_flag, ..log }),
        }
    }

    /// Opens a table whose header `check` accepts.
    pub(super) fn open_table(
        path: &'a Path,
        options: &'a FileOptions,
        check: impl FnOnce(&Header) -> Result<(), Problem>,
    ) -> Result<Self, FileError> {
        let format_of = |text: &str| {
            let header = Header::find(text, options).ok_or_else(|| unrecognised(text))?;
            check(&header).map(|()| Format::Table(Table::new(header)))
        };
        Self::open_as(path, options, |_| {}, format_of)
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
        Ok(Self {
            path,
            options,
            text,
            times: Times::new(options),
            format,
            unmet_flag: None,
            near_miss: None,
        })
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
            Ok(event) => {
                if self.near_miss.is_none() {
                    self.near_miss = event.event.as_deref().and_then(near_miss::warning);
                }
                each(line, Ok(&event));
            }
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
        let mut details = match (&self.format, &self.options.cookie) {
            (Format::Table(table), _) => table.header.describe(),
            (Format::Access, Some(name)) => vec![format!("user: cookie {name}")],
            (Format::Access, None) => vec!["user: a hash of address and browser".to_owned()],
            _ => Vec::new(),
        };
        details.extend(self.text.compression.map(|name| format!("compression: {name}")));
        FileSummary { format: self.format.name(), details, warnings: self.warnings() }
    }

    fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        if matches!(self.format, Format::Empty) {
            warnings.push(Problem::Empty.to_string());
        }
        if self.times.assumed_utc() {
            warnings.push("times with no zone are read as UTC; --timezone names another".into());
        }
        if self.format.table().is_some_and(Table::has_decimal_ids) {
            let cause =
                "every user_id ends in .0, as when a data frame turns integers into decimals";
            warnings
                .push(format!("{cause}; 12.0 is not the user 12, so export the column as text"));
        }
        warnings.extend(self.unmet_flag.as_ref().map(Problem::to_string));
        warnings.extend(self.near_miss.clone());
        warnings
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
