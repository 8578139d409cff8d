//! The first paper's six features, as a pure function of a timeline.

use serde::{Deserialize, Serialize};

use super::history::{Entry, after};
use super::names::{Names, Symbol};
use super::time::{MINUTE, Millis, days};
use super::timeline::Timeline;

/// The views within the look-back of the last one and after the goal's last conversion.
/// Each feature is worked out on request, so that scoring allocates nothing.
#[derive(Clone, Copy, Debug)]
pub struct Window<'a> {
    pub views: &'a [Entry],
    /// The goal's conversions, not limited by the look-back.
    pub conversions: usize,
    pub last_conversion: Option<Millis>,
    at: Millis,
}

impl<'a> Window<'a> {
    pub fn new(timeline: &'a Timeline<'_>, goal: Symbol, lookback: Millis) -> Self {
        let (conversions, last_conversion) = timeline
            .conversions_of(goal)
            .fold((0, None), |(count, _), time| (count + 1, Some(time)));
        let start = timeline.last_view().map(|time| time - lookback).max(last_conversion);
        let views = start.map_or(&[][..], |start| after(&timeline.views, start));
        Self { views, conversions, last_conversion, at: timeline.at }
    }

    pub fn depth(&self, names: &Names) -> u32 {
        self.views.iter().map(|view| names.depth(view.symbol())).max().unwrap_or(0)
    }

    pub fn dwell_minutes(&self, session_gap: Millis) -> f64 {
        let gaps = self.views.windows(2).map(|pair| pair[1].time() - pair[0].time());
        gaps.filter(|&gap| gap <= session_gap).sum::<Millis>() as f64 / MINUTE as f64
    }

    pub fn days_since_conversion(&self) -> Option<f64> {
        self.last_conversion.map(|time| days(self.at - time))
    }

    pub fn features(&self, names: &Names, session_gap: Millis) -> Features {
        let mut symbols: Vec<_> = self.views.iter().map(|view| view.symbol()).collect();
        symbols.sort_unstable();
        symbols.dedup();
        let mut pages: Vec<_> =
            symbols.iter().map(|&page| names.pages.name(page).to_string()).collect();
        pages.sort_unstable();
        Features {
            pages,
            page_views: self.views.len(),
            depth: self.depth(names),
            dwell_minutes: self.dwell_minutes(session_gap),
            conversions: self.conversions,
            days_since_conversion: self.days_since_conversion(),
        }
    }
}

/// A window's features, written out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Features {
    /// The distinct pages in the window.
    pub pages: Vec<String>,
    pub page_views: usize,
    /// The most slashes in any of those pages' paths.
    pub depth: u32,
    /// The time between the window's views, within sessions.
    pub dwell_minutes: f64,
    /// The goal's conversions in the last 365 days.
    pub conversions: usize,
    pub days_since_conversion: Option<f64>,
}

/// Splits views where they are more than `session_gap` apart.
pub fn sessions(views: &[Entry], session_gap: Millis) -> impl DoubleEndedIterator<Item = &[Entry]> {
    views.chunk_by(move |a, b| b.time() - a.time() <= session_gap)
}
