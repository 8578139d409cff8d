//! The stretch of time that a log covers, and the days missing from it.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::domain::time::{DAY, Millis};
use crate::domain::timeline::Timeline;

/// A day with less than this share of a typical day's traffic is missing.
const MISSING_SHARE: f64 = 0.05;
/// With fewer views on a typical day, an empty one is no surprise.
const MIN_TYPICAL_VIEWS: usize = 10;

#[derive(Clone, Debug, PartialEq)]
pub struct Coverage {
    /// The first and last events on days that are not missing, so that a stray time moves neither.
    pub start: Millis,
    pub end: Millis,
    /// Runs of missing UTC days, in order.
    pub gaps: Vec<Range<Millis>>,
}

struct Day {
    views: usize,
    events: usize,
    first: Millis,
    last: Millis,
}

impl Coverage {
    /// Of everyone's events. `None` when there is no page view.
    pub fn of<'a>(timelines: impl Iterator<Item = Timeline<'a>>) -> Option<Self> {
        let mut days = BTreeMap::<Millis, Day>::new();
        for timeline in timelines {
            let views = timeline.views.iter().map(|view| (view.time(), 1));
            for (time, views) in views.chain(timeline.conversions.iter().map(|c| (c.time(), 0))) {
                let day = days.entry(time / DAY).or_insert(Day {
                    views: 0,
                    events: 0,
                    first: time,
                    last: time,
                });
                *day = Day {
                    views: day.views + views,
                    events: day.events + 1,
                    first: day.first.min(time),
                    last: day.last.max(time),
                };
            }
        }
        let typical = typical_views(&days)?;
        days.retain(|_, day| day.events as f64 >= MISSING_SHARE * typical as f64);
        // Conversions are kept for longer than views, and the log begins with the views.
        let present: Vec<_> = days.iter().skip_while(|(_, day)| day.views == 0).collect();
        let between = present.windows(2).map(|pair| (pair[0].0 + 1) * DAY..pair[1].0 * DAY);
        let gaps = between.filter(|gap| !gap.is_empty() && typical >= MIN_TYPICAL_VIEWS).collect();
        Some(Self { start: present.first()?.1.first, end: present.last()?.1.last, gaps })
    }

    /// The start of each missing day.
    pub fn missing_days(&self) -> impl Iterator<Item = Millis> {
        self.gaps.iter().flat_map(|gap| gap.clone().step_by(DAY as usize))
    }

    /// The parts of `span` that are missing.
    pub fn gaps_in(&self, span: Range<Millis>) -> impl Iterator<Item = Range<Millis>> {
        let later = &self.gaps[self.gaps.partition_point(|gap| gap.end <= span.start)..];
        let overlapping = later.iter().take_while(move |gap| gap.start < span.end);
        overlapping.map(move |gap| gap.start.max(span.start)..gap.end.min(span.end))
    }

    /// Whether the log holds all of `span`.
    pub fn covers(&self, span: Range<Millis>) -> bool {
        self.start <= span.start && span.end <= self.end && self.gaps_in(span).next().is_none()
    }
}

/// The median day's views, among the days that are more than a few stray clocks.
fn typical_views(days: &BTreeMap<Millis, Day>) -> Option<usize> {
    let mut views: Vec<_> = days.values().map(|day| day.views).filter(|&views| views > 0).collect();
    views.sort_unstable_by(|a, b| b.cmp(a));
    // Not the busiest, which may be a sale or a crawler.
    let busy = *views.get(3).or(views.last())?;
    views.retain(|&count| count * 100 >= busy);
    Some(views[views.len() / 2])
}
