//! Chooses the cuts: the midnights at which users are scored and then watched for a horizon.

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::Offset;

use super::Request;
use super::results::{Plan, Protocol};
use crate::domain::site::Settings;
use crate::domain::time::{DAY, Millis, Span, days};
use crate::learn::coverage::Coverage;

/// The first paper tests the users seen in five days.
const DAILY_SEEN: Span = Span(5 * DAY);
/// The second paper reads 123 days and predicts the next 30.
const USERS_SEEN: Span = Span(123 * DAY);
const USERS_HORIZON: Span = Span(30 * DAY);
const USER_FOLDS: usize = 5;
/// A model gets staler with each cut, and a service would long have retrained it.
const MAX_DEFAULT_CUTS: usize = 28;
/// A cut with more of its horizon missing than this is never used.
const MAX_MISSING: f64 = 0.5;
/// Nor is one that misses this much more than the best covered cut.
const MISSING_MARGIN: f64 = 0.05;

#[derive(Debug, thiserror::Error)]
pub enum NoCuts {
    #[error(
        "the log spans {span:.1} days, which leaves no day to test on with a horizon of {horizon}; \
         use a longer log or a shorter --horizon"
    )]
    TooShort { span: f64, horizon: Span },
    #[error("--split {split} is outside the log's usable days; choose one from {first} to {last}")]
    SplitOutside { split: Date, first: Date, last: Date },
    #[error("most of the horizon after {0} is missing from the log; choose another --split")]
    SplitInGap(Date),
}

pub fn plan(coverage: &Coverage, settings: &Settings, request: &Request) -> Result<Plan, NoCuts> {
    let protocol = request.protocol;
    let (seen, horizon, folds) = match protocol {
        Protocol::Daily => (DAILY_SEEN.min(settings.active), settings.horizon, 1),
        Protocol::Users => (USERS_SEEN, USERS_HORIZON, USER_FOLDS),
    };
    let horizon = request.training.horizon.unwrap_or(horizon);
    let missing = |cut: Millis| {
        let gaps = coverage.gaps_in(cut..cut + horizon.0);
        gaps.map(|gap| gap.end - gap.start).sum::<Millis>() as f64 / horizon.0 as f64
    };
    let possible = possible_cuts(coverage, protocol, horizon.0);
    let usable: Vec<_> = possible.into_iter().filter(|&cut| missing(cut) <= MAX_MISSING).collect();
    let Some(&last) = usable.last() else {
        return Err(NoCuts::TooShort { span: days(coverage.end - coverage.start), horizon });
    };
    let split = first_cut(&usable, request)?;
    let end = if protocol == Protocol::Daily { last } else { split };
    let mut cuts: Vec<_> = usable.into_iter().filter(|cut| (split..=end).contains(cut)).collect();
    let least = cuts.iter().map(|&cut| missing(cut)).reduce(f64::min);
    let least = least.ok_or(NoCuts::SplitInGap(date_of(split)))?;
    cuts.retain(|&cut| missing(cut) <= least + MISSING_MARGIN);
    Ok(Plan {
        protocol,
        split: date_of(split),
        skipped_cuts: ((end - split) / DAY) as usize + 1 - cuts.len(),
        missing_share: cuts.iter().map(|&cut| missing(cut)).sum::<f64>() / cuts.len() as f64,
        cuts: cuts.into_iter().map(date_of).collect(),
        seen_within: request.seen_within.unwrap_or(seen).min(settings.retention),
        horizon,
        folds,
    })
}

/// `usable` is not empty.
fn first_cut(usable: &[Millis], request: &Request) -> Result<Millis, NoCuts> {
    let back = |cuts: usize| usable[usable.len() - cuts];
    let (first, last) = (date_of(usable[0]), date_of(back(1)));
    match (request.split, request.protocol) {
        (Some(split), _) if (first..=last).contains(&split) => Ok(start_of(split)),
        (Some(split), _) => Err(NoCuts::SplitOutside { split, first, last }),
        (None, Protocol::Daily) => Ok(back((usable.len() / 3).clamp(1, MAX_DEFAULT_CUTS))),
        (None, Protocol::Users) => Ok(back(1)),
    }
}

/// The midnights with something to learn from before them and a whole horizon after them.
fn possible_cuts(coverage: &Coverage, protocol: Protocol, horizon: Millis) -> Vec<Millis> {
    let learning = match protocol {
        Protocol::Daily => horizon + DAY,
        Protocol::Users => DAY,
    };
    // A log of whole days ends with its last event, a little before midnight.
    let end = coverage.end + horizon / 100;
    let first_day = (coverage.start + learning + DAY - 1) / DAY;
    (first_day..=(end - horizon) / DAY).map(|day| day * DAY).collect()
}

pub fn date_of(time: Millis) -> Date {
    Offset::UTC.to_datetime(Timestamp::from_millisecond(time).unwrap_or_default()).date()
}

pub fn start_of(day: Date) -> Millis {
    day.duration_since(date_of(0)).as_millis() as Millis
}
