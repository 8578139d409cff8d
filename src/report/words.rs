//! Numbers, dates and segment definitions, as a reader expects them.

use jiff::civil::Date;

use crate::domain::segment::Segment;
use crate::domain::time::{DAY, HOUR, Span};
use crate::learn::intervals::Estimate;

const UNDEFINED: &str = "n/a";

/// A whole number with its thousands apart.
pub fn count(value: f64) -> String {
    let digits = format!("{value:.0}");
    let groups = digits.as_bytes().rchunks(3).rev();
    groups.map(String::from_utf8_lossy).collect::<Vec<_>>().join(",")
}

/// `1 row`, `2 rows`.
pub fn counted(value: usize, noun: &str) -> String {
    format!("{} {noun}{}", count(value as f64), if value == 1 { "" } else { "s" })
}

/// A mean of counts: with decimals only while they matter.
pub fn amount(value: f64) -> String {
    if value < 99.5 { significant(value, 2) } else { count(value) }
}

pub fn percent(share: f64) -> String {
    if share.is_finite() { significant(100.0 * share, 2) + "%" } else { UNDEFINED.into() }
}

pub fn times(ratio: f64) -> String {
    if ratio.is_finite() { fixed(ratio, 2) + "×" } else { UNDEFINED.into() }
}

pub fn fixed(value: f64, decimals: usize) -> String {
    if value.is_finite() { format!("{value:.decimals$}") } else { UNDEFINED.into() }
}

pub fn interval(estimate: Estimate, decimals: usize) -> String {
    format!("{} to {}", fixed(estimate.low, decimals), fixed(estimate.high, decimals))
}

/// At least `digits` digits of `value`, without trailing zeros.
pub fn significant(value: f64, digits: i32) -> String {
    let decimals = f64::from(digits - 1) - value.abs().log10().floor();
    let text = fixed(value, decimals.clamp(0.0, 8.0) as usize);
    if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.').into() } else { text }
}

pub fn date(day: Date) -> String {
    day.strftime("%-d %b %Y").to_string()
}

/// Ascending days, with each run of them as its first and last.
pub fn date_runs(days: &[Date]) -> String {
    let runs = days.chunk_by(|day, next| day.tomorrow().is_ok_and(|tomorrow| tomorrow == *next));
    let run = |run: &[Date]| match *run {
        [first, .., last] => format!("{} to {}", date(first), date(last)),
        _ => date(run[0]),
    };
    runs.map(run).collect::<Vec<_>>().join(", ")
}

pub fn span(span: Span) -> String {
    match span.0 {
        length if length > DAY && length % DAY == 0 => counted((length / DAY) as usize, "day"),
        length if length % HOUR == 0 => counted((length / HOUR) as usize, "hour"),
        _ => span.to_string(),
    }
}

/// A model's feature, or an action.
pub fn feature(name: &str) -> String {
    match name {
        "idle_minutes" => "time since the last page view".into(),
        "dwell_minutes" => "time on the site".into(),
        "depth" => "depth of the pages viewed".into(),
        "conversions" => "earlier conversions".into(),
        _ => name.replace('_', " "),
    }
}

/// A segment's conditions, such as `viewed /cart* in the last 3 days`.
pub fn definition(segment: &Segment) -> String {
    let pages = segment.visited.as_ref().map(|patterns| patterns.texts().join(" or "));
    let viewed = match (segment.min_views, pages) {
        (Some(least @ 2..), Some(pages)) => Some(format!("viewed {pages} {least} or more times")),
        (_, Some(pages)) => Some(format!("viewed {pages}")),
        (Some(least @ 2..), None) => Some(format!("{least} or more page views")),
        _ => None,
    };
    let acted = segment.action.as_ref().map(|action| format!("did {action}"));
    let behaved = [viewed, acted].into_iter().flatten().reduce(|a, b| format!("{a} and {b}"));
    let behaved = match (behaved, segment.within.map(span)) {
        (Some(what), Some(within)) => Some(format!("{what} in the last {within}")),
        (None, Some(within)) => Some(format!("visited in the last {within}")),
        (what, None) => what,
    };
    let conditions = [
        segment.top_percent.map(|top| format!("top {top}% of active visitors")),
        segment.min_probability.map(|least| format!("probability of {least} or more")),
        behaved,
        segment
            .not_converted_within
            .map(|time| format!("no conversion in the last {}", span(time))),
    ];
    let joined = conditions.into_iter().flatten().reduce(|a, b| format!("{a}, {b}"));
    joined.unwrap_or_else(|| "every active visitor".into())
}
