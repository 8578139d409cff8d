//! When to sweep the store.

use std::time::Instant;

use super::Service;
use super::store::Store;
use crate::domain::time::{MINUTE, Millis};

const SWEEP_EVERY: Millis = 10 * MINUTE;
/// Fewer new names than this never hurry a sweep.
const NAMES_TOLERATED: usize = 100_000;
/// Hurried sweeps take at most one part in this many of a core.
const REST_FACTOR: Millis = 20;

pub(super) struct LastSweep {
    time: Millis,
    took: Millis,
    names: usize,
}

impl LastSweep {
    pub fn at(time: Millis, store: &Store) -> Self {
        Self { time, took: 0, names: store.held().names }
    }
}

impl Service {
    pub fn sweep(&self) {
        let (catalog, started) = (self.catalog.load_full(), Instant::now());
        self.store.sweep(self.clock.now(), |id| catalog.site_by_id(id).map(|site| &site.reader));
        let took = started.elapsed().as_millis() as Millis;
        *self.last_sweep.lock() =
            LastSweep { took, ..LastSweep::at(self.clock.now(), &self.store) };
    }

    /// Sweeps sooner when memory is short or names pile up: a crawler's pages are soon unused.
    pub fn sweep_if_due(&self) {
        let (last, held) = (self.last_sweep.lock(), self.store.held());
        let rested = self.clock.now() - last.time;
        let is_pressed = held.bytes > self.max_memory / 10 * 8
            || held.names > last.names + NAMES_TOLERATED.max(last.names / 2);
        let is_due = rested >= SWEEP_EVERY || (is_pressed && rested >= REST_FACTOR * last.took);
        drop(last);
        if is_due {
            self.sweep();
        }
    }
}
