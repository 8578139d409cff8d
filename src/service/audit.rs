//! Is it still right? The latest census, kept for `/models` and the metrics.

use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;

use super::Service;
use super::access::Caller;
use super::census::{Census, IDS_READ};
use crate::domain::time::Millis;

/// Taking it uses at most one part in this many of a core.
const REST_FACTOR: Millis = 300;

#[derive(Default)]
pub struct Audit {
    /// When the next one is due. Held while one is taken.
    due: Mutex<Millis>,
    latest: Mutex<Option<Arc<Census>>>,
}

impl Audit {
    pub fn latest(&self) -> Option<Arc<Census>> {
        self.latest.lock().clone()
    }
}

impl Service {
    pub fn audit_if_due(&self) {
        let due = self.audit.due.try_lock().filter(|due| **due <= self.clock.now());
        let Some(mut due) = due else { return };
        let started = Instant::now();
        // While a shard is out of reach there is no figure, which is better than a stale one.
        let census = self.census(&Caller::OWNER, IDS_READ).ok();
        *self.audit.latest.lock() = census.map(Arc::new);
        *due = self.clock.now() + REST_FACTOR * started.elapsed().as_millis() as Millis;
    }
}
