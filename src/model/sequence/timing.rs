//! Time as input. The networks skip empty days, so each day says how old it is, how long after the
//! previous one it came, and how busy it was.

use super::input::GOAL_FEATURES;
use super::vocabulary::Vocabulary;
use crate::domain::features::Window;
use crate::domain::history::after;
use crate::domain::names::{Names, Symbol};
use crate::domain::time::{DAY, HOUR, MINUTE, Millis};
use crate::domain::timeline::Timeline;

const AGE_BUCKETS: u32 = 19;
const GAP_BUCKETS: u32 = 8;
const VIEW_BUCKETS: u32 = 9;
/// The timing signals take the numbers below this.
pub const TIMING_SIGNALS: u32 = AGE_BUCKETS + GAP_BUCKETS + VIEW_BUCKETS;

/// `age` runs from the day's last event. `gap_days` is 0 for a person's first day.
pub fn timing_signals(age: Millis, gap_days: i64, views: usize) -> [u32; 3] {
    [
        bucket(age / MINUTE, AGE_BUCKETS),
        AGE_BUCKETS + bucket(gap_days, GAP_BUCKETS),
        AGE_BUCKETS + GAP_BUCKETS + bucket(views as i64, VIEW_BUCKETS),
    ]
}

/// 0, 1, 2 to 3, 4 to 7 and so on; the last bucket has no end.
fn bucket(value: i64, buckets: u32) -> u32 {
    value.checked_ilog2().map_or(0, |log| log + 1).min(buckets - 1)
}

/// The first paper's features for one goal, with the person's idle time and activity, each scaled
/// to about 1.
pub fn goal_features(
    timeline: &Timeline<'_>,
    goal: Symbol,
    active_days: usize,
    vocabulary: &Vocabulary,
    names: &Names,
) -> [f32; GOAL_FEATURES] {
    let Vocabulary { history, lookback, session_gap, .. } = vocabulary;
    let window = Window::new(timeline, goal, lookback.0);
    let fading = |since: Option<Millis>, span: Millis| {
        since.map_or(0.0, |time| ((time - timeline.at) as f32 / span as f32).max(-30.0).exp())
    };
    let last_view = timeline.last_view();
    let idle = last_view.map_or(history.0, |time| timeline.at - time);
    [
        f32::from(window.views.is_empty()),
        (window.views.len() as f32).ln_1p() / 2.0,
        window.depth(names).min(8) as f32 / 4.0,
        (window.dwell_minutes(session_gap.0) as f32).ln_1p() / 2.0,
        (window.conversions as f32).ln_1p(),
        fading(window.last_conversion, HOUR),
        fading(window.last_conversion, 7 * DAY),
        fading(window.last_conversion, 30 * DAY),
        (idle as f32 / MINUTE as f32).ln_1p() / 4.0 - 1.5,
        fading(last_view, 10 * MINUTE),
        fading(last_view, DAY),
        fading(last_view, 7 * DAY),
        (active_days as f32).ln_1p(),
        (after(&timeline.views, timeline.at - history.0).len() as f32).ln_1p() / 2.0,
    ]
}
