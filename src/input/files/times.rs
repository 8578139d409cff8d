//! Turns the times of one file into instants.

use jiff::Timestamp;
use jiff::civil::{Date, DateTime, Time};
use jiff::tz::TimeZone;

use super::calendar::{self, DateParts, Written};
use super::options::{DateOrder, FileOptions};
use super::{Fault, Problem};
use crate::domain::event::{Reason, Rejection, excerpt};
use crate::domain::time::{LATEST, Millis, parse_time};
use crate::input::sheet;

/// Day counts that a spreadsheet shows for dates from 1982 to 2064.
const SERIAL_DAYS: std::ops::Range<f64> = 30_000.0..60_000.0;
/// The digits of a Unix time in seconds.
const SECOND_DIGITS: usize = 10;

pub struct Times {
    zone: Option<TimeZone>,
    /// From the flag, or else from the file's first date that can be read in one order only.
    order: Option<DateOrder>,
    order_is_given: bool,
    assumed_utc: bool,
}

impl Times {
    pub fn new(options: &FileOptions) -> Self {
        let (zone, order) = (options.timezone.clone(), options.date_order);
        Self { zone, order, order_is_given: order.is_some(), assumed_utc: false }
    }

    /// Whether some time named no zone, and no flag gave one.
    pub fn assumed_utc(&self) -> bool {
        self.assumed_utc
    }

    #[inline]
    pub fn read(&mut self, text: &str) -> Result<Millis, Fault> {
        if text.ends_with('Z')
            && let Some(time) = parse_time(text)
        {
            return Ok(time);
        }
        match calendar::parse(text.trim()) {
            Some(written) => self.instant(text, &written),
            None if is_rounded(text) => Err(bad(
                text,
                "was rounded by a spreadsheet; export it again, or format the column as text",
            )),
            // As Unix milliseconds it would be before 2001, and so is far more likely a date.
            None if text.len() == 12 && sheet::is_digits(text) => {
                Err(bad(text, "may be a date with no separators; write it as 2027-01-02 03:04"))
            }
            None => parse_time(text).ok_or_else(|| unreadable(text)),
        }
    }

    fn instant(&mut self, text: &str, written: &Written<'_>) -> Result<Millis, Fault> {
        let [year, month, day] = self.date(text, &written.date)?;
        let date = || Date::new(year, month.try_into().ok()?, day.try_into().ok()?).ok();
        let date = date().ok_or_else(|| bad(text, "is not a day of the calendar"))?;
        let instant = self.in_zone(DateTime::from_parts(date, written.time), written.zone);
        let time = instant.map(Timestamp::as_millisecond).ok_or_else(|| {
            let remedy = "write an offset such as +09:00, or name that zone with --timezone";
            bad(
                text,
                &format!("ends in {}, which is no certain zone; {remedy}", excerpt(written.zone)),
            )
        })?;
        if (0..=LATEST).contains(&time) {
            Ok(time)
        } else {
            Err(bad(text, "is outside 1970 to 2109"))
        }
    }

    /// The year, month and day.
    fn date(&mut self, text: &str, parts: &DateParts) -> Result<[i16; 3], Fault> {
        let ambiguous = || Fault::File(Problem::AmbiguousDate(excerpt(text)));
        match *parts {
            DateParts::Certain(date) => Ok(date),
            DateParts::Short([a, b, c]) => match self.order.filter(|_| self.order_is_given) {
                Some(DateOrder::Dmy) => Ok([2000 + c, b, a]),
                Some(DateOrder::Mdy) => Ok([2000 + c, a, b]),
                Some(DateOrder::Ymd) => Ok([2000 + a, b, c]),
                None => Err(ambiguous()),
            },
            DateParts::YearLast([a, b, year]) => {
                let only_order = match (a, b) {
                    (13..=31, 1..=12) => Some(DateOrder::Dmy),
                    (1..=12, 13..=31) => Some(DateOrder::Mdy),
                    _ => None,
                };
                self.order = self.order.or(only_order);
                if only_order.is_some() && only_order != self.order {
                    return Err(Fault::File(Problem::MixedDates(excerpt(text))));
                }
                match self.order {
                    Some(DateOrder::Dmy) => Ok([year, b, a]),
                    Some(DateOrder::Mdy) => Ok([year, a, b]),
                    _ if a != b && a.max(b) <= 12 && a.min(b) >= 1 => Err(ambiguous()),
                    _ => Ok([year, a, b]),
                }
            }
        }
    }

    fn in_zone(&mut self, civil: DateTime, zone: &str) -> Option<Timestamp> {
        if let Some(offset) = calendar::offset(zone) {
            return offset.to_timestamp(civil).ok();
        }
        if zone.contains('/') {
            return TimeZone::get(zone.trim_matches(['[', ']'])).ok()?.to_timestamp(civil).ok();
        }
        if zone.is_empty() {
            self.assumed_utc |= self.zone.is_none();
            return self.zone.as_ref().unwrap_or(&TimeZone::UTC).to_timestamp(civil).ok();
        }
        // An abbreviation such as CST means several zones, so it counts only if it is the flag's.
        let own = self.zone.as_ref()?;
        let either = || own.to_ambiguous_timestamp(civil);
        let mut instants = [either().earlier(), either().later()].into_iter().flatten();
        instants.find(|&instant| own.to_offset_info(instant).abbreviation() == zone)
    }
}

/// Whether a Unix time such as `1.70416E+12` has lost its seconds.
fn is_rounded(text: &str) -> bool {
    let mantissa = text.split(['E', 'e']).next().filter(|digits| digits.len() < text.len());
    mantissa.is_some_and(|digits| digits.len() <= SECOND_DIGITS) && sheet::is_mangled(text)
}

fn unreadable(text: &str) -> Fault {
    if text.replace(',', ".").parse().is_ok_and(|days| SERIAL_DAYS.contains(&days)) {
        bad(text, "is a spreadsheet's count of days; format the column as yyyy-mm-dd hh:mm:ss")
    } else if text.contains(':') && text.parse::<Time>().is_ok_and(|_| text.len() <= 12) {
        bad(text, "has no date; put the date and the time of day in one column")
    } else {
        bad(text, "is not a time; write it as 2027-01-02 03:04:05, RFC 3339 or Unix time")
    }
}

fn bad(text: &str, cause: &str) -> Fault {
    Rejection::new(Reason::BadTimestamp, format!("timestamp {} {cause}", excerpt(text))).into()
}
