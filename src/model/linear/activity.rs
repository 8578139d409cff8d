//! How much and how lately a user came, whatever the look-back and their conversions.

use crate::domain::history::after;
use crate::domain::time::{DAY, HOUR, MINUTE, Millis};
use crate::domain::timeline::Timeline;
use crate::model::curves::halved;

/// Counted back from the last view. A fixed reach keeps counts from growing with the log.
const REACH: Millis = 30 * DAY;
const VIEW_HALF_LIVES: [Millis; 4] = [2 * MINUTE, 4 * HOUR, DAY, 4 * DAY];
const SESSION_HALF_LIFE: Millis = 4 * DAY;

#[derive(Default)]
pub(super) struct Activity {
    pub(super) views: f32,
    pub(super) sessions: f32,
    /// UTC days with a view.
    pub(super) days: f32,
    pub(super) last_session_views: f32,
    pub(super) last_session_minutes: f32,
    /// Views, each counting for less as it ages, at four paces.
    pub(super) faded_views: [f32; 4],
    pub(super) faded_sessions: f32,
}

impl Activity {
    #[inline]
    pub(super) fn of(timeline: &Timeline<'_>, session_gap: Millis) -> Self {
        let Some(last) = timeline.last_view() else {
            return Self::default();
        };
        let views = after(&timeline.views, last - REACH);
        let (mut sessions, mut days, mut faded_sessions, mut faded_views) =
            (0_u32, 0_u32, 0.0, [0.0; 4]);
        let (mut previous, mut session_start) = (Millis::MIN / 2, 0);
        // Free of branches: where sessions and days begin cannot be predicted.
        for (index, view) in views.iter().enumerate() {
            let (time, age) = (view.time(), timeline.at - view.time());
            let starts_session = time - previous > session_gap;
            sessions += u32::from(starts_session);
            session_start = std::hint::select_unpredictable(starts_session, index, session_start);
            faded_sessions += f32::from(u8::from(starts_session))
                * halved(age as f32 * (1.0 / SESSION_HALF_LIFE as f32));
            days += u32::from(time / DAY != previous / DAY);
            fading(&mut faded_views, age, VIEW_HALF_LIVES);
            previous = time;
        }
        Self {
            views: views.len() as f32,
            sessions: sessions as f32,
            days: days as f32,
            last_session_views: (views.len() - session_start) as f32,
            last_session_minutes: (last - views[session_start].time()) as f32 / MINUTE as f32,
            faded_views,
            faded_sessions,
        }
    }
}

/// Adds one event of this age to a sum for each half-life.
#[inline]
pub(super) fn fading(sums: &mut [f32; 4], age: Millis, half_lives: [Millis; 4]) {
    for (sum, half_life) in sums.iter_mut().zip(half_lives) {
        *sum += halved(age as f32 * (1.0 / half_life as f32));
    }
}
