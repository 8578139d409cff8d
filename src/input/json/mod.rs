//! Events as JSON: one object, an array, or JSON lines.

pub(super) mod cursor;
pub(super) mod records;
pub(super) mod values;

use std::borrow::Cow;
use std::io;

use self::cursor::{Cursor, Syntax, Value};
use self::records::{Records, Step};
use super::field::{Field, undamaged};
use crate::domain::event::{RawEvent, Reason, Rejection, excerpt};
use crate::domain::limits::{EVENTS_PER_REQUEST, JSON_NESTING_LEVELS};

/// Why a whole request body cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum BodyError {
    #[error("the body starts as gzip but cannot be expanded ({0}); send it again whole")]
    Gzip(io::Error),
    #[error("the body is larger than {limit} bytes once expanded; send smaller batches")]
    TooLarge { limit: usize },
    #[error("the body holds more than {EVENTS_PER_REQUEST} events; send smaller batches")]
    TooManyEvents,
    #[error("the body is empty; send a JSON object, an array of them, or JSON lines")]
    Empty,
    #[error("the body is not valid JSON at line {line}, column {column}, {found}")]
    NotJson { line: usize, column: usize, found: String },
    #[error("{0}")]
    Shape(&'static str),
}

impl BodyError {
    pub(super) fn not_json(text: &str, at: usize) -> Self {
        let before = &text[..at];
        let line = 1 + before.matches('\n').count();
        let column = 1 + before.chars().rev().take_while(|&c| c != '\n').count();
        Self::NotJson { line, column, found: found(&text[at..]) }
    }
}

/// Calls `each` once for every event of a request body, in order.
///
/// An error can follow some calls; the caller then discards what they gave it.
pub fn read_events(
    body: &[u8],
    mut each: impl FnMut(Result<&RawEvent<'_>, &Rejection>),
) -> Result<(), BodyError> {
    match decode(body) {
        Cow::Borrowed(text) => read_text(text, each),
        Cow::Owned(text) => read_text(&text, |event| {
            let event = event.cloned().map_err(Rejection::clone);
            each(event.and_then(|event| undamaged(event, SEND_UTF8)).as_ref());
        }),
    }
}

pub(super) const SEND_UTF8: &str = "send UTF-8";

/// A body as text. It is a copy only if some bytes were not UTF-8 and had to be replaced.
pub(super) fn decode(body: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode_with_bom_removal(body).0
}

fn read_text(
    text: &str,
    mut each: impl FnMut(Result<&RawEvent<'_>, &Rejection>),
) -> Result<(), BodyError> {
    if text.trim_ascii_start().is_empty() {
        return Err(BodyError::Empty);
    }
    let mut records = Records::default();
    let (mut at, mut count, mut broken) = (0, 0, 0);
    let mut first_break = None;
    loop {
        at += records.gap(&text[at..]).map_err(|Syntax| BodyError::not_json(text, at))?;
        let (mut event, mut fault) = (RawEvent::default(), None);
        let (step, length) =
            records.next(&text[at..], |cursor| read_event(cursor, &mut event, &mut fault));
        match step {
            Step::End => break,
            _ if count == EVENTS_PER_REQUEST => return Err(BodyError::TooManyEvents),
            Step::Record(()) => each(fault.as_ref().map_or(Ok(&event), Err)),
            Step::BrokenArray => return Err(BodyError::not_json(text, at + length)),
            Step::BrokenLine { good_bytes } => {
                broken += 1;
                first_break.get_or_insert(at + good_bytes);
                each(Err(&broken_line(&text[at..at + length], good_bytes)));
            }
        }
        at += length;
        count += 1;
    }
    match first_break {
        Some(at) if broken == count => Err(BodyError::not_json(text, at)),
        _ => Ok(()),
    }
}

/// Fills `event`, or `fault` with the first reason to reject it.
#[inline]
fn read_event<'a>(
    cursor: &mut Cursor<'a>,
    event: &mut RawEvent<'a>,
    fault: &mut Option<Rejection>,
) -> Result<(), Syntax> {
    let is_object = cursor.object(|key, cursor| {
        let field = Field::named(key);
        // Plain strings go straight to their place, which spares copying them through a `Value`.
        let read = match (field.map(|field| field.slot(event)), cursor.plain_string()) {
            (Some(Some(slot)), Some(text)) => {
                *slot = Some(text.into());
                Ok(())
            }
            (Some(None), Some(text)) => {
                values::time_of(key, text).map(|time| event.time = Some(time))
            }
            (None, Some(_)) => Ok(()),
            (_, None) => read_other(event, field, key, cursor.value()?),
        };
        if let Err(rejection) = read {
            fault.get_or_insert(rejection);
        }
        Ok(())
    })?;
    if !is_object {
        *fault = Some(not_an_object());
    }
    Ok(())
}

fn read_other<'a>(
    event: &mut RawEvent<'a>,
    field: Option<Field>,
    key: &str,
    value: Value<'a>,
) -> Result<(), Rejection> {
    match field {
        Some(Field::Timestamp) => values::time(key, value).map(|time| event.time = time),
        Some(field) => values::set(event, field, key, value),
        None if value.nests_deeper_than(JSON_NESTING_LEVELS - 1) => Err(too_deep(key)),
        None => Ok(()),
    }
}

#[cold]
fn too_deep(key: &str) -> Rejection {
    let message = format!("{} nests more than {JSON_NESTING_LEVELS} levels deep", excerpt(key));
    Rejection::new(Reason::TooLong, message)
}

pub(super) fn not_an_object() -> Rejection {
    Rejection::new(Reason::Malformed, "an event must be a JSON object")
}

/// `good_bytes` of the line were JSON, or all of it if it ends too soon.
pub(super) fn broken_line(line: &str, good_bytes: usize) -> Rejection {
    let found = found(line.get(good_bytes..).unwrap_or_default());
    Rejection::new(Reason::Malformed, format!("the line is not valid JSON {found}"))
}

/// Describes the text at which JSON stopped making sense.
pub(super) fn found(rest: &str) -> String {
    match rest.trim_ascii_start() {
        "" => "where it ends early".to_owned(),
        rest if rest.starts_with([']', '}']) => {
            format!("before {}; is there a comma too many?", excerpt(&rest[..1]))
        }
        rest => format!("before {}", excerpt(rest.lines().next().unwrap_or(rest))),
    }
}
