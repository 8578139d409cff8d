//! How long a user has been idle, which every kind of model heeds.

use crate::domain::time::Millis;
use crate::domain::timeline::Timeline;

/// A checkout page means one thing while the user is still on the site, and another once they left.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Browsing,
    Away,
}

impl Phase {
    pub const BOTH: [Self; 2] = [Self::Browsing, Self::Away];

    pub fn after(idle: Millis, session_gap: Millis) -> Self {
        if idle <= session_gap { Self::Browsing } else { Self::Away }
    }
}

/// The time since the last page view; very long when there is none.
#[inline]
pub fn idle(timeline: &Timeline<'_>) -> Millis {
    timeline.at - timeline.last_view().unwrap_or(0)
}
