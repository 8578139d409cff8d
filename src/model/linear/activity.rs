//! How much and how lately a user came, whatever the look-back and their conversions.

use crate::domain::features::sessions;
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
    /// UTC days on which a session began, so that one that runs past midnight is not two.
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
        let mut activity = Self { views: views.len() as f32, ..Self::default() };
        let mut last_day = -1;
        for session in sessions(views, session_gap) {
            let start = session[0].time();
            activity.sessions += 1.0;
            activity.days += f32::from(u8::from(start / DAY != last_day));
            last_day = start / DAY;
            activity.faded_sessions +=
                halved((timeline.at - start) as f32 / SESSION_HALF_LIFE as f32);
            activity.last_session_views = session.len() as f32;
            activity.last_session_minutes = (last - start) as f32 / MINUTE as f32;
        }
        for view in views {
            fading(&mut activity.faded_views, timeline.at - view.time(), VIEW_HALF_LIVES);
        }
        activity
    }
}

/// Adds one event of this age to a sum for each half-life.
#[inline]
pub(super) fn fading(sums: &mut [f32; 4], age: Millis, half_lives: [Millis; 4]) {
    for (sum, half_life) in sums.iter_mut().zip(half_lives) {
        *sum += halved(age as f32 * (1.0 / half_life as f32));
    }
}
