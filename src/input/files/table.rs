//! CSV and TSV: rows under a header.

use std::borrow::Cow;

use super::cells::{self, Cells};
use super::header::Header;
use super::text::first_line;
use super::times::Times;
use super::{Fault, Problem, Row};
use crate::domain::event::{RawEvent, Reason, Rejection, excerpt};
use crate::input::field::Field;
use crate::input::sheet;

pub struct Table {
    pub header: Header,
    /// Two ids a row and nothing that happened: a cookie-sync table.
    pub only_links: bool,
    /// A row may stop after this many cells, as some writers drop empty ones at the end.
    least_cells: usize,
    /// Whether each user id so far ends in `.0`; `None` before the first.
    decimal_ids: Option<bool>,
}

impl Table {
    pub fn of_events(header: Header) -> Result<Self, Problem> {
        let has = |field| header.has(field);
        let could_link = has(Field::UserId) && has(Field::AnonymousId) && !has(Field::Url);
        let missing = if !has(Field::UserId) && !has(Field::AnonymousId) {
            Some("user_id")
        } else if could_link {
            None
        } else if header.names.len() == 2 && !has(Field::Timestamp) && !has(Field::Url) {
            Some(if has(Field::UserId) { "anonymous_id" } else { "user_id" })
        } else if !has(Field::Timestamp) {
            Some("timestamp")
        } else {
            (!has(Field::Url) && !has(Field::Event)).then_some("url")
        };
        header.check(missing)?;
        let only_links = could_link && !has(Field::Event);
        Ok(Self { only_links, ..Self::new(header) })
    }

    pub fn new(header: Header) -> Self {
        let vital = [Field::UserId, Field::Timestamp, Field::Url, Field::Event];
        let last = vital.into_iter().filter_map(|field| header.column(field)).max();
        let least_cells = last.map_or(0, |column| column + 1);
        Self { header, only_links: false, least_cells, decimal_ids: None }
    }

    /// Whether the ids look like integers that a data frame turned into decimals.
    pub fn has_decimal_ids(&self) -> bool {
        self.decimal_ids == Some(true)
    }

    /// The row at the start of `text`, unless it is empty or repeats the header, and its length.
    #[inline]
    pub fn row<'a>(&mut self, text: &'a str, times: &mut Times) -> (Option<Row<'a>>, usize) {
        let mut cells = Cells::new();
        let (split, length) = cells::split(text, self.header.separator, &mut cells);
        if split.is_err() {
            let cause = "has a quote that does not close its cell; double the quotes inside a cell";
            return (Some(Err(malformed(text, cause))), length);
        }
        let filled = cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1);
        if filled == 0 || self.is_header(&cells) {
            return (None, length);
        }
        let (found, wanted) = (cells.len(), self.header.names.len());
        let row = if found < self.least_cells {
            Err(malformed(text, &format!("has {found} of the header's {wanted} cells")))
        } else if filled > wanted {
            let remedy = "quote any cell that holds the separator";
            Err(malformed(text, &format!("has {filled} cells, and the header {wanted}; {remedy}")))
        } else {
            self.event(&mut cells, times)
        };
        (Some(row), length)
    }

    /// Concatenated exports repeat their header, perhaps with a byte-order mark before it.
    fn is_header(&self, cells: &Cells<'_>) -> bool {
        let names = &self.header.names;
        cells.len() >= names.len()
            && names.iter().zip(cells).skip(1).all(|(name, cell)| name == cell)
            && cells[0].trim_start_matches('\u{feff}').trim_matches('"') == names[0]
    }

    #[inline]
    fn event<'a>(&mut self, cells: &mut Cells<'a>, times: &mut Times) -> Row<'a> {
        let mut event = RawEvent::default();
        for &(column, field) in &self.header.fields {
            let cell = cells.get_mut(column).map(std::mem::take);
            let Some(cell) = cell.filter(|cell| !cell.is_empty() && !sheet::is_null(cell)) else {
                continue;
            };
            match field.slot(&mut event) {
                Some(slot) => *slot = Some(text_of(field, cell)?),
                None => event.time = Some(times.read(&cell)?),
            }
        }
        if let Some(id) = event.user_id.as_deref().filter(|_| self.decimal_ids != Some(false)) {
            self.decimal_ids = Some(id.strip_suffix(".0").is_some_and(sheet::is_digits));
        }
        if self.only_links {
            // The cells that were read have been taken, so these are the ignored ones.
            let is_url = |cell: &Cow<'_, str>| cell.starts_with('/') || cell.contains("://");
            if let Some(name) =
                cells.iter().position(is_url).and_then(|it| self.header.names.get(it))
            {
                let message = format!(
                    "with no url column this is a table of links, but the column {} holds a URL; \
                     name it with --column url=NAME, or add an event column",
                    excerpt(name)
                );
                return Err(Rejection::new(Reason::Malformed, message).into());
            }
            event.event = Some("link".into());
        }
        Ok(event)
    }
}

#[inline]
fn text_of(field: Field, cell: Cow<'_, str>) -> Result<Cow<'_, str>, Rejection> {
    if let Some(text) = sheet::unguard(&cell) {
        return Ok(text.to_owned().into());
    }
    if field.is_id() && sheet::is_mangled(&cell) {
        let message = format!(
            "{} {} is an id that a spreadsheet rewrote as a number, which loses digits; export it \
             again, or format the column as text",
            field.name(),
            excerpt(&cell)
        );
        return Err(Rejection::new(Reason::Malformed, message));
    }
    Ok(cell)
}

#[cold]
fn malformed(text: &str, cause: &str) -> Fault {
    let message = format!("the row {} {cause}", excerpt(first_line(text).0));
    Rejection::new(Reason::Malformed, message).into()
}
