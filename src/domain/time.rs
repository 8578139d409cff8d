//! Instants and spans, in milliseconds.

use std::fmt;
use std::str::FromStr;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::fmt::temporal::DateTimeParser;
use jiff::tz::Offset;
use serde::{Deserialize, Serialize};

/// Unix time, or a length of time.
pub type Millis = i64;

pub const SECOND: Millis = 1_000;
pub const MINUTE: Millis = 60 * SECOND;
pub const HOUR: Millis = 60 * MINUTE;
pub const DAY: Millis = 24 * HOUR;
/// The last instant that a history can hold, in the year 2109.
pub const LATEST: Millis = (1 << 42) - 1;

/// Reads RFC 3339, or Unix seconds, milliseconds or microseconds. Rounds down.
pub fn parse_time(text: &str) -> Option<Millis> {
    let text = text.trim_ascii();
    let time = if let Some(time) = parse_plain_utc(text.as_bytes()) {
        time
    } else if text.as_bytes().get(4) == Some(&b'-') {
        let instant = DateTimeParser::new().parse_timestamp(text).ok()?;
        let fraction = Millis::from(instant.subsec_nanosecond()).div_euclid(1_000_000);
        instant.as_second() * SECOND + fraction
    } else {
        parse_unix(text)?
    };
    (0..=LATEST).contains(&time).then_some(time)
}

/// `2027-01-02T03:04:05Z`, perhaps with milliseconds: what nearly every sender writes. The general
/// parser would take a sixth of the time that reading an event does.
fn parse_plain_utc(text: &[u8]) -> Option<Millis> {
    let mut digits = *b"0000-00-00T00:00:00.000";
    let template = digits;
    match text {
        [written @ .., b'Z'] if written.len() == 23 => digits.copy_from_slice(written),
        [written @ .., b'Z'] if written.len() == 19 => digits[..19].copy_from_slice(written),
        _ => return None,
    }
    let mut fits = true;
    for (digit, wanted) in digits.iter_mut().zip(template) {
        *digit ^= wanted;
        fits &= *digit <= if wanted == b'0' { 9 } else { 0 };
    }
    if !fits {
        return None;
    }
    let pair = |at: usize| (digits[at] * 10 + digits[at + 1]) as i8;
    let year = i16::from(pair(0)) * 100 + i16::from(pair(2));
    let millis = Millis::from(pair(20)) * 10 + Millis::from(digits[22]);
    let civil = DateTime::new(year, pair(5), pair(8), pair(11), pair(14), pair(17), 0).ok()?;
    Some(Offset::UTC.to_timestamp(civil).ok()?.as_second() * SECOND + millis)
}

/// The unit follows from the size: each is unambiguous from 1973 on.
fn parse_unix(text: &str) -> Option<Millis> {
    if text.contains(['e', 'E']) {
        return parse_unix(&format!("{:.3}", text.parse::<f64>().ok()?));
    }
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    if !fraction.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    match whole.parse::<Millis>().ok()? {
        // Smaller numbers are years, dates such as 20270102, or a spreadsheet's day counts.
        ..100_000_000 => None,
        seconds @ ..100_000_000_000 => {
            let digits = fraction.bytes().chain([b'0'; 3]).take(3);
            Some(digits.fold(seconds, |sum, digit| sum * 10 + Millis::from(digit - b'0')))
        }
        millis @ ..100_000_000_000_000 => Some(millis),
        micros => Some(micros / 1_000),
    }
}

/// RFC 3339 in UTC, with milliseconds.
pub fn format_time(time: Millis) -> String {
    match Timestamp::from_millisecond(time) {
        Ok(instant) => format!("{instant:.3}"),
        Err(_) => time.to_string(),
    }
}

pub fn days(length: Millis) -> f64 {
    length as f64 / DAY as f64
}

/// A positive length of time, written as `500ms`, `10s`, `30m`, `24h`, `7d` or `2w`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Span(pub Millis);

#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not a length of time from 1ms to 3650d; write it as 10s, 30m, 24h or 7d")]
pub struct BadSpan(String);

const UNITS: [(&str, Millis); 6] =
    [("d", DAY), ("h", HOUR), ("m", MINUTE), ("s", SECOND), ("ms", 1), ("w", 7 * DAY)];

impl Span {
    pub fn duration(self) -> std::time::Duration {
        std::time::Duration::from_millis(self.0.unsigned_abs())
    }
}

impl FromStr for Span {
    type Err = BadSpan;

    fn from_str(text: &str) -> Result<Self, BadSpan> {
        let in_unit = |&(unit, length): &(&str, Millis)| {
            let count: f64 = text.trim().strip_suffix(unit)?.trim().parse().ok()?;
            Some((count * length as f64).round() as Millis)
        };
        let length = UNITS.iter().find_map(in_unit);
        length
            .filter(|length| (1..=3650 * DAY).contains(length))
            .map(Span)
            .ok_or_else(|| BadSpan(text.to_owned()))
    }
}

impl fmt::Display for Span {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let whole = UNITS.into_iter().find(|(_, length)| self.0 % length == 0);
        let (unit, length) = whole.unwrap_or(("ms", 1));
        write!(out, "{}{unit}", self.0 / length)
    }
}

impl TryFrom<String> for Span {
    type Error = BadSpan;

    fn try_from(text: String) -> Result<Self, BadSpan> {
        text.parse()
    }
}

impl From<Span> for String {
    fn from(span: Span) -> Self {
        span.to_string()
    }
}
