//! When a site is trained.

use crate::domain::time::{Millis, SECOND};
use crate::service::pace::LastRun;

/// How often a site with no model looks at whether to try again.
const LOOK_EVERY: Millis = 10 * SECOND;
/// Its tries take at most one part in this many of a core.
const REST_FACTOR: Millis = 100;
/// A store that grows by one part in this many between two looks is being sent its history.
const BACKFILL_FACTOR: usize = 100;

pub(super) struct Schedule {
    last_run: Option<LastRun>,
    /// How many events the store held.
    events_at_run: usize,
    events_at_look: usize,
    last_look: Millis,
}

impl Schedule {
    /// Counts from when the site's model was `published`, so that restarts do not put it off.
    pub(super) fn new(published: Option<Millis>, now: Millis) -> Self {
        let last_run = published.map(|time| LastRun::at(time.min(now)));
        Self { last_run, events_at_run: 0, events_at_look: 0, last_look: now }
    }

    /// A site with no model also tries between the regular runs, once new events have settled.
    pub(super) fn is_due(
        &mut self,
        now: Millis,
        every: Millis,
        has_model: bool,
        events: usize,
    ) -> bool {
        let Some(last_run) = self.last_run.filter(|run| run.age(now) < every) else {
            return true;
        };
        if has_model || now - self.last_look < LOOK_EVERY {
            return false;
        }
        let has_settled = events <= self.events_at_look + self.events_at_look / BACKFILL_FACTOR;
        (self.last_look, self.events_at_look) = (now, events);
        has_settled && events != self.events_at_run && last_run.has_rested(now, REST_FACTOR)
    }

    /// The run began with `events` in the store.
    pub(super) fn ran(&mut self, run: LastRun, events: usize) {
        (self.last_run, self.events_at_run) = (Some(run), events);
    }
}
