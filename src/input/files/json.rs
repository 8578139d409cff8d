//! JSON files, as lines or an array: kehai's own events, GA4's export or Segment's messages.

use super::columns::{Claim, Columns};
use super::times::Times;
use super::{Fault, Problem, Row, ga4};
use crate::domain::event::{RawEvent, Reason, Rejection};
use crate::input::field::Field;
use crate::input::json::cursor::{Cursor, Syntax, Value};
use crate::input::json::records::{Records, Step};
use crate::input::json::{broken_line, found, not_an_object, values};
use crate::input::segment::{Batch, MESSAGE_TYPES};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Events,
    Ga4,
    Segment,
}

pub struct Json {
    records: Records,
    columns: Columns,
    /// Known from the first object on.
    pub dialect: Option<Dialect>,
}

impl Json {
    pub fn new(columns: Columns) -> Self {
        Self { records: Records::default(), columns, dialect: None }
    }

    /// The length of the punctuation before the next record.
    pub fn gap(&mut self, text: &str) -> Result<usize, Problem> {
        self.records.gap(text).map_err(|Syntax| Problem::BrokenArray(found(text)))
    }

    /// Gives `each` the rows of the record at the start of `text`, and returns its length.
    /// Returns `None` at the end of the file.
    pub fn record<'a>(
        &mut self,
        text: &'a str,
        times: &mut Times,
        mut each: impl FnMut(Row<'a>),
    ) -> Result<Option<usize>, Problem> {
        let (mut batch, columns) = (None, &self.columns);
        let (step, length) = self.records.next(text, |cursor| {
            self.dialect = self.dialect.or_else(|| dialect_of(cursor.clone()));
            match self.dialect.unwrap_or(Dialect::Events) {
                Dialect::Events => event(cursor, columns, times).map(Some),
                Dialect::Ga4 => ga4::read(cursor).map(Some),
                Dialect::Segment => batch.insert(Batch::default()).read(cursor).map(|()| None),
            }
        });
        match step {
            Step::Record(Some(row)) => each(row),
            Step::Record(None) => batch
                .iter()
                .flat_map(|batch| batch.events(None, None))
                .for_each(|event| each(event.map_err(Fault::Row))),
            Step::BrokenLine { good_bytes } => {
                each(Err(broken_line(&text[..length], good_bytes).into()))
            }
            Step::BrokenArray => return Err(Problem::BrokenArray(found(&text[length..]))),
            Step::End => return Ok(None),
        }
        Ok(Some(length))
    }
}

/// What kind of record the cursor is at, if it is an object.
fn dialect_of(mut cursor: Cursor<'_>) -> Option<Dialect> {
    let (mut ga4, mut batch, mut typed, mut message) = (false, false, false, false);
    let is_object = cursor.object(|key, cursor| {
        match (key, cursor.value()?) {
            ("event_params", _) => ga4 = true,
            ("batch", Value::Other(written)) => batch = written.starts_with('['),
            ("type", Value::Plain(kind)) => typed = MESSAGE_TYPES.contains(&kind),
            ("messageId" | "anonymousId" | "previousId" | "properties" | "traits", _) => {
                message = true;
            }
            _ => {}
        }
        Ok(())
    });
    match is_object {
        Ok(true) if ga4 => Some(Dialect::Ga4),
        Ok(true) if batch || (typed && message) => Some(Dialect::Segment),
        Ok(true) => Some(Dialect::Events),
        _ => None,
    }
}

/// Reads an object whose keys are named as a table's columns may be.
fn event<'a>(
    cursor: &mut Cursor<'a>,
    columns: &Columns,
    times: &mut Times,
) -> Result<Row<'a>, Syntax> {
    let mut found: [Option<(Claim, Value<'a>)>; Field::ALL.len()] = Default::default();
    let is_object = cursor.object(|key, cursor| {
        let value = cursor.value()?;
        if let Some((field, claim)) = columns.field_of(key)
            && found[field as usize].is_none_or(|(held, _)| held <= claim)
        {
            found[field as usize] = Some((claim, value));
        }
        Ok(())
    })?;
    if !is_object {
        return Ok(Err(not_an_object().into()));
    }
    if found[Field::Timestamp as usize].is_none() && found[Field::UserId as usize].is_none() {
        let message = "the object has no user_id and no timestamp; name their keys with --column";
        return Ok(Err(Rejection::new(Reason::Malformed, message).into()));
    }
    let values = Field::ALL.into_iter().zip(found);
    Ok(event_of(values.filter_map(|(field, found)| Some((field, found?.1))), times))
}

fn event_of<'a>(values: impl Iterator<Item = (Field, Value<'a>)>, times: &mut Times) -> Row<'a> {
    let mut event = RawEvent::default();
    for (field, value) in values {
        if field != Field::Timestamp {
            values::set(&mut event, field, field.name(), value)?;
        } else if let Some(text) = values::time_text(field.name(), value)? {
            event.time = Some(times.read(&text)?);
        }
    }
    Ok(event)
}
