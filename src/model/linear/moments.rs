//! The default model's features: the paper's, with recency, frequency, sections and actions.

use super::activity::{Activity, fading};
use super::extractor::{Extractor, Sink, VIEWS_READ};
use super::vocabulary::{Met, Vocabulary};
use crate::domain::features::Window;
use crate::domain::history::{Entry, after};
use crate::domain::time::{DAY, HOUR, MINUTE, Millis, SECOND};
use crate::domain::timeline::Timeline;
use crate::model::curves::{halved, soft_log};
use crate::model::{Phase, Subject, idle};

pub(super) const MEASURES: usize = 40;
/// They come first, after the constant.
pub(super) const IDLE_MEASURES: usize = 1 + IDLE_BENDS.len();
/// The columns of each page, section and action: whether it is in the window, how recently, and
/// whether it is the latest.
pub(super) const ASPECTS: usize = 3;

/// Where the effect of idle time may bend.
const IDLE_BENDS: [Millis; 7] =
    [30 * SECOND, 2 * MINUTE, 8 * MINUTE, 4 * HOUR, DAY, 4 * DAY, 12 * DAY];
const CONVERSION_HALF_LIVES: [Millis; 4] = [HOUR, 2 * DAY, 10 * DAY, 40 * DAY];

#[inline]
pub(super) fn extract(
    extractor: &Extractor,
    timeline: &Timeline<'_>,
    window: &Window<'_>,
    sink: &mut impl Sink,
) {
    let idle = idle(timeline);
    let half_life = match Phase::after(idle, extractor.session_gap) {
        Phase::Browsing => 10 * MINUTE,
        Phase::Away => 2 * DAY,
    };
    let mut signals =
        Signals { met: Met::new(), at: timeline.at, per_half_life: 1.0 / half_life as f32 };
    let (depth, pages) = signals.of_views(extractor, window.views, sink);
    let start =
        timeline.last_view().map(|time| time - extractor.lookback).max(window.last_conversion);
    let actions = after(&timeline.actions, start.unwrap_or(timeline.at));
    signals.of_actions(extractor, actions, sink);

    let views = window.views.len() as f32;
    let staleness = idle_curve(idle, sink);
    count(sink, "page_views", views);
    sink.measure("page_views", views, soft_log(views) * staleness);
    sink.measure("page_views", views, views.min(1.0));
    sink.measure("page_views", views, soft_log(views).min(2.0));
    sink.measure("depth", depth as f32, soft_log(depth as f32));
    count(sink, "dwell_minutes", window.dwell_minutes(extractor.session_gap) as f32);
    count(sink, "distinct_pages", pages as f32);
    count(sink, "actions", actions.len() as f32);

    let activity = Activity::of(timeline, extractor.session_gap);
    visits(&activity, staleness, sink);
    conversions(extractor, timeline, window, staleness, sink);
}

/// Returns how stale the history is: 0 at the last view, and about 1 after ten days.
#[inline]
fn idle_curve(idle: Millis, sink: &mut impl Sink) -> f32 {
    let place = |time: Millis| soft_log(time as f32 / (10 * SECOND) as f32);
    let minutes = idle as f32 / MINUTE as f32;
    sink.measure("idle_minutes", minutes, place(idle));
    for bend in IDLE_BENDS {
        sink.measure("idle_minutes", minutes, (place(idle) - place(bend)).max(0.0));
    }
    soft_log(idle as f32 / HOUR as f32) / 8.0
}

#[inline]
fn visits(activity: &Activity, staleness: f32, sink: &mut impl Sink) {
    let Activity { views, sessions, days, .. } = *activity;
    count(sink, "views_in_30_days", views);
    count(sink, "sessions_in_30_days", sessions);
    sink.measure("sessions_in_30_days", sessions, sessions.min(2.0));
    count(sink, "active_days_in_30_days", days);
    sink.measure("active_days_in_30_days", days, soft_log(days) * staleness);
    count(sink, "last_session_views", activity.last_session_views);
    count(sink, "last_session_minutes", activity.last_session_minutes);
    for faded in activity.faded_views {
        sink.measure("recent_views", activity.faded_views[2], soft_log(faded));
    }
    count(sink, "recent_sessions", activity.faded_sessions);
}

#[inline]
fn conversions(
    extractor: &Extractor,
    timeline: &Timeline<'_>,
    window: &Window<'_>,
    staleness: f32,
    sink: &mut impl Sink,
) {
    let (mut faded, mut days, mut last_day) = ([0.0; 4], 0.0, -1);
    for time in timeline.conversions_of(extractor.goal) {
        fading(&mut faded, timeline.at - time, CONVERSION_HALF_LIVES);
        days += f32::from(u8::from(time / DAY != last_day));
        last_day = time / DAY;
    }
    let first_view = timeline.views.first().map(|view| view.time());
    let first = first_view.into_iter().chain(timeline.conversions.first().map(|c| c.time())).min();
    let known_days = first.map_or(0.0, |first| (timeline.at - first) as f32 / DAY as f32);
    let total = window.conversions as f32;
    let since = window.days_since_conversion().unwrap_or(0.0) as f32;

    count(sink, "conversions", total);
    sink.measure("conversions", total, total.min(1.0));
    sink.measure("conversions", total, total.min(1.0) * staleness);
    for faded in faded {
        sink.measure("days_since_conversion", since, soft_log(faded));
    }
    sink.measure("days_since_conversion", since, soft_log(since) / 4.0);
    // A count grows for as long as the log does; a rate, drawn towards a common one, does not.
    let per_year = 365.0 * (days + 0.5) / (known_days + 14.0);
    count(sink, "conversion_days_per_year", per_year);
    count(sink, "days_known", known_days.min(30.0));
    count(sink, "other_conversions", timeline.conversions.len() as f32 - total);
}

#[inline]
fn count(sink: &mut impl Sink, name: &'static str, value: f32) {
    sink.measure(name, value, soft_log(value));
}

/// Writes the columns of each page, section and action once, for the last time that it was met.
struct Signals {
    met: Met,
    at: Millis,
    per_half_life: f32,
}

impl Signals {
    /// Returns the greatest depth, and the distinct pages, counting each unnamed one as new.
    #[inline]
    fn of_views(
        &mut self,
        extractor: &Extractor,
        views: &[Entry],
        sink: &mut impl Sink,
    ) -> (u32, u32) {
        let (mut depth, mut pages) = (0, 0);
        for (place, view) in views.iter().rev().take(VIEWS_READ).enumerate() {
            let signals = extractor.lexicon.page(view.symbol());
            depth = depth.max(signals.depth);
            let is_new = signals.page.is_none_or(|page| self.write(page, *view, place == 0, sink));
            pages += u32::from(is_new);
            if let Some(section) = signals.section {
                self.write(section, *view, place == 0, sink);
            }
        }
        (depth, pages)
    }

    #[inline]
    fn of_actions(&mut self, extractor: &Extractor, actions: &[Entry], sink: &mut impl Sink) {
        if !actions.is_empty() {
            // Pages may have filled the set.
            self.met = Met::new();
        }
        for (place, action) in actions.iter().rev().take(VIEWS_READ).enumerate() {
            if let Some(signal) = extractor.lexicon.action(action.symbol()) {
                self.write(signal, *action, place == 0, sink);
            }
        }
    }

    #[inline]
    fn write(&mut self, signal: u32, entry: Entry, is_latest: bool, sink: &mut impl Sink) -> bool {
        let is_new = self.met.insert(signal);
        if is_new {
            let column = signal * ASPECTS as u32;
            sink.cell(column, 1.0);
            sink.cell(column + 1, halved((self.at - entry.time()) as f32 * self.per_half_life));
            if is_latest {
                sink.cell(column + 2, 1.0);
            }
        }
        is_new
    }
}

pub(super) fn describe(vocabulary: &Vocabulary, column: usize) -> (Subject, &str) {
    let Vocabulary { pages, sections, actions, .. } = vocabulary;
    let signal = column / ASPECTS;
    if signal < pages.len() {
        (Subject::Page, &pages[signal])
    } else if signal < pages.len() + sections.len() {
        (Subject::Section, &sections[signal - pages.len()])
    } else {
        (Subject::Action, &actions[signal - pages.len() - sections.len()])
    }
}
