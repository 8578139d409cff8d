//! Takes apart a date and time as people, spreadsheets and databases write them.

use jiff::civil::Time;
use jiff::tz::Offset;

/// A written time whose date may still be read in more than one order.
pub struct Written<'a> {
    pub date: DateParts,
    pub time: Time,
    /// What follows the time: nothing, an offset or the name of a zone.
    pub zone: &'a str,
}

pub enum DateParts {
    /// Year, month and day.
    Certain([i16; 3]),
    /// Day and month in either order, then the year.
    YearLast([i16; 3]),
    /// Three short numbers, any of which may be the year.
    Short([i16; 3]),
}

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

pub fn parse(text: &str) -> Option<Written<'_>> {
    let mut rest = Rest(text);
    let date = rest.date()?;
    rest.skip(&[' ', ',', ':', 'T', 't', '_', '日', '.']);
    rest.take("at ");
    let time = if rest.0.is_empty() { Time::midnight() } else { rest.time()? };
    Some(Written { date, time, zone: rest.0.trim() })
}

/// Reads `Z`, `UTC`, `+09`, `+0900`, `-05:00` or `GMT+9`.
pub fn offset(text: &str) -> Option<Offset> {
    let mut rest = Rest(text);
    let named = rest.take("utc") || rest.take("gmt") || rest.take("z");
    rest.skip(&[' ']);
    if named && rest.0.is_empty() {
        return Some(Offset::UTC);
    }
    let sign = if rest.take("-") { -1 } else { rest.take("+").then_some(1)? };
    let (hours, minutes) = match rest.number()? {
        (both, 4) => (both / 100, both % 100),
        (hours, _) if rest.take(":") => (hours, rest.number()?.0),
        (hours, _) => (hours, 0),
    };
    // JavaScript adds the zone's name in brackets, and Go its abbreviation.
    let complete = rest.0.is_empty() || rest.0.starts_with([' ', '[']);
    let seconds = sign * (i32::from(hours) * 3600 + i32::from(minutes) * 60);
    Offset::from_seconds(seconds).ok().filter(|_| complete && minutes < 60)
}

/// The text that is not read yet.
struct Rest<'a>(&'a str);

impl Rest<'_> {
    fn date(&mut self) -> Option<DateParts> {
        const SEPARATORS: &[char] = &['-', '/', '.', ' ', ',', '年', '月'];
        self.name(&WEEKDAYS);
        self.skip(&[' ', ',']);
        let dotted = self.0.trim_start_matches(|c: char| c.is_ascii_digit()).starts_with('.');
        let mut month_at = None;
        let mut parts = [(0, 0); 3];
        for (index, part) in parts.iter_mut().enumerate() {
            if index > 0 {
                self.skip(SEPARATORS);
            }
            *part = match self.name(&MONTHS) {
                Some(month) if month_at.replace(index).is_none() => (month, 0),
                Some(_) => return None,
                None => self.number()?,
            };
        }
        let [(a, first_digits), (b, _), (c, last_digits)] = parts;
        let year = if last_digits == 4 { c } else { c + 2000 };
        match (first_digits, last_digits, month_at) {
            (4, _, None | Some(1)) => Some(DateParts::Certain([a, b, c])),
            (_, 2 | 4, Some(0)) => Some(DateParts::Certain([year, a, b])),
            (_, 2 | 4, Some(1)) => Some(DateParts::Certain([year, b, a])),
            // No country writes the month first with dots.
            (_, 4, None) if dotted => Some(DateParts::Certain([c, b, a])),
            (_, 4, None) => Some(DateParts::YearLast([a, b, c])),
            (1 | 2, 1 | 2, None) => Some(DateParts::Short([a, b, c])),
            _ => None,
        }
    }

    fn time(&mut self) -> Option<Time> {
        let small = |rest: &mut Self| i8::try_from(rest.number()?.0).ok();
        let mut hour = small(self)?;
        self.take(":").then_some(())?;
        let minute = small(self)?;
        let second = if self.take(":") { small(self)? } else { 0 };
        let millisecond = if self.take(".") || self.take(",") { self.fraction()? } else { 0 };
        self.skip(&[' ', '\u{a0}', '\u{202f}']);
        if !self.0.contains('/') {
            let afternoon = self.take("pm") || self.take("p.m.");
            if afternoon || self.take("am") || self.take("a.m.") {
                hour = (hour <= 12).then_some(hour % 12 + 12 * i8::from(afternoon))?;
            }
        }
        Time::new(hour, minute, second, millisecond * 1_000_000).ok()
    }

    /// A number of up to four digits, and how many it has.
    fn number(&mut self) -> Option<(i16, usize)> {
        let digits = self.digits();
        Some((digits.parse().ok().filter(|_| digits.len() <= 4)?, digits.len()))
    }

    /// The digits after a decimal point, as whole thousandths.
    fn fraction(&mut self) -> Option<i32> {
        let digits = self.digits();
        let padded = digits.bytes().chain(*b"00").take(3);
        (!digits.is_empty())
            .then(|| padded.fold(0, |sum, digit| sum * 10 + i32::from(digit - b'0')))
    }

    fn digits(&mut self) -> &str {
        let (digits, rest) = self.0.split_at(self.0.bytes().take_while(u8::is_ascii_digit).count());
        self.0 = rest;
        digits
    }

    /// The number, from 1, of the name that comes next, whole or cut to three letters or more.
    fn name(&mut self, names: &[&str]) -> Option<i16> {
        let length = self.0.bytes().take_while(u8::is_ascii_alphabetic).count();
        let (word, rest) = self.0.split_at(length);
        let matches = |name: &str| name.get(..length).is_some_and(|n| n.eq_ignore_ascii_case(word));
        let (number, _) = (1..).zip(names).find(|(_, name)| length >= 3 && matches(name))?;
        self.0 = rest;
        Some(number)
    }

    fn take(&mut self, word: &str) -> bool {
        match self.0.split_at_checked(word.len()) {
            Some((start, rest)) if start.eq_ignore_ascii_case(word) => {
                self.0 = rest;
                true
            }
            _ => false,
        }
    }

    fn skip(&mut self, characters: &[char]) {
        self.0 = self.0.trim_start_matches(characters);
    }
}
