//! What a JSON value may be for each field of an event. `key` is the field as the sender spells it.

use std::borrow::Cow;

use super::cursor::Value;
use crate::domain::event::{RawEvent, Reason, Rejection, excerpt};
use crate::domain::time::{Millis, parse_time};
use crate::input::field::Field;

/// Sets a text field. An id may also be an integer, which keeps its digits.
#[inline]
pub fn set<'a>(
    event: &mut RawEvent<'a>,
    field: Field,
    key: &str,
    value: Value<'a>,
) -> Result<(), Rejection> {
    let text = match value {
        Value::Null => None,
        Value::Plain(text) => Some(Cow::Borrowed(text)),
        Value::Number(digits) if field.is_id() && !digits.contains(['.', 'e', 'E']) => {
            Some(Cow::Borrowed(digits))
        }
        _ => Some(value.string().ok_or_else(|| wrong_type(field, key, value))?),
    };
    if let Some(slot) = field.slot(event) {
        *slot = text;
    }
    Ok(())
}

/// Reads a time as the HTTP API takes it.
#[inline]
pub fn time(key: &str, value: Value<'_>) -> Result<Option<Millis>, Rejection> {
    time_text(key, value)?.map(|text| time_of(key, &text)).transpose()
}

#[inline]
pub fn time_of(key: &str, text: &str) -> Result<Millis, Rejection> {
    parse_time(text).ok_or_else(|| {
        let message = format!(
            "{key} {} is not a time from 1970 to 2109; send RFC 3339 with a zone, such as \
             2027-01-02T03:04:05Z, or Unix seconds, milliseconds or microseconds",
            excerpt(text)
        );
        Rejection::new(Reason::BadTimestamp, message)
    })
}

/// The text of a time, which is a string or a number.
#[inline]
pub fn time_text<'a>(key: &str, value: Value<'a>) -> Result<Option<Cow<'a, str>>, Rejection> {
    match value {
        Value::Null => Ok(None),
        _ => value.scalar().map(Some).ok_or_else(|| wrong_type(Field::Timestamp, key, value)),
    }
}

#[cold]
fn wrong_type(field: Field, key: &str, value: Value<'_>) -> Rejection {
    let (reason, wanted) = match field {
        Field::Timestamp => (Reason::BadTimestamp, "a string or a number"),
        _ if field.is_id() => (Reason::Malformed, "a string or an integer"),
        _ => (Reason::Malformed, "a string"),
    };
    let found = match value {
        Value::Number(_) if field.is_id() => "a number with a fraction or an exponent",
        Value::Number(_) => "a number",
        Value::Other(written) if written.starts_with('{') => "an object",
        Value::Other(written) if written.starts_with('[') => "an array",
        Value::Other(_) => "a boolean",
        _ => "text with half a surrogate pair",
    };
    Rejection::new(reason, format!("{key} must be {wanted}, not {found}"))
}
