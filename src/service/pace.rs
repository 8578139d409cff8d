//! Holding a periodic job to a share of a core, however long the store makes it take.

use std::time::Instant;

use super::clock::Clock;
use crate::domain::time::Millis;

#[derive(Clone, Copy)]
pub(super) struct LastRun {
    ended: Millis,
    took: Millis,
}

impl LastRun {
    /// For a job that has not run in this process.
    pub fn at(ended: Millis) -> Self {
        Self { ended, took: 0 }
    }

    pub fn of<T>(clock: &Clock, job: impl FnOnce() -> T) -> (T, Self) {
        let started = Instant::now();
        let result = job();
        (result, Self { ended: clock.now(), took: started.elapsed().as_millis() as Millis })
    }

    pub fn age(self, now: Millis) -> Millis {
        now - self.ended
    }

    /// Whether running again now keeps the job to one part in `factor` of a core.
    pub fn has_rested(self, now: Millis, factor: Millis) -> bool {
        self.age(now) >= factor * self.took
    }
}
