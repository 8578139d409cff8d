//! Holding a periodic job to a share of a core, however long the store makes it take.

use rustix::time::{ClockId, clock_gettime};

use super::clock::Clock;
use crate::domain::time::{Millis, SECOND};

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

    /// Counts the thread's own CPU time, so that a job held up by others does not also rest longer.
    pub fn of<T>(clock: &Clock, job: impl FnOnce() -> T) -> (T, Self) {
        Self::timed(clock, ClockId::ThreadCPUTime, job)
    }

    /// For a job that hands its work to another thread.
    pub fn of_elapsed<T>(clock: &Clock, job: impl FnOnce() -> T) -> (T, Self) {
        Self::timed(clock, ClockId::Monotonic, job)
    }

    fn timed<T>(clock: &Clock, stopwatch: ClockId, job: impl FnOnce() -> T) -> (T, Self) {
        let started = clock_gettime(stopwatch);
        let result = job();
        let took = clock_gettime(stopwatch) - started;
        (result, Self { ended: clock.now(), took: took.tv_sec * SECOND + took.tv_nsec / 1_000_000 })
    }

    pub fn age(self, now: Millis) -> Millis {
        now - self.ended
    }

    /// Whether running again now keeps the job to one part in `factor` of a core.
    pub fn has_rested(self, now: Millis, factor: Millis) -> bool {
        self.age(now) >= factor * self.took
    }
}
