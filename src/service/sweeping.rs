//! When to sweep the store.

use super::Service;
use super::pace::LastRun;
use super::store::Store;
use crate::domain::time::{MINUTE, Millis};

const SWEEP_EVERY: Millis = 10 * MINUTE;
/// Fewer new names than this never hurry a sweep.
const NAMES_TOLERATED: usize = 100_000;
/// Hurried sweeps take at most one part in this many of a core.
const REST_FACTOR: Millis = 20;

#[derive(Clone, Copy)]
pub(super) struct LastSweep {
    run: LastRun,
    names: usize,
}

impl LastSweep {
    pub fn new(run: LastRun, store: &Store) -> Self {
        Self { run, names: store.held().names }
    }
}

impl Service {
    pub fn sweep(&self) {
        let catalog = self.catalog.load_full();
        let reader = |id| catalog.site_by_id(id).map(|site| &site.reader);
        let (_, run) = LastRun::of(&self.clock, || self.store.sweep(self.clock.now(), reader));
        *self.last_sweep.lock() = LastSweep::new(run, &self.store);
    }

    /// Sweeps sooner when memory is short or names pile up: a crawler's pages are soon unused.
    pub fn sweep_if_due(&self) {
        let (last, held, now) = (*self.last_sweep.lock(), self.store.held(), self.clock.now());
        let is_pressed = held.bytes > self.max_memory / 10 * 8
            || held.names > last.names + NAMES_TOLERATED.max(last.names / 2);
        if last.run.age(now) >= SWEEP_EVERY || (is_pressed && last.run.has_rested(now, REST_FACTOR))
        {
            self.sweep();
        }
    }
}
