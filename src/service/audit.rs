//! Is it still right? The latest census, kept for `/models` and the metrics.

use std::sync::Arc;

use parking_lot::Mutex;

use super::Service;
use super::access::Caller;
use super::census::{Census, IDS_READ};
use super::cluster::Unavailable;
use super::pace::LastRun;
use crate::domain::time::Millis;

/// Taking it uses at most one part in this many of a core.
const REST_FACTOR: Millis = 300;

#[derive(Default)]
pub struct Audit {
    /// Held while one is taken because it is due.
    taking: Mutex<()>,
    /// While a shard is out of reach there is no figure, which is better than a stale one.
    latest: Mutex<Option<(LastRun, Option<Arc<Census>>)>>,
}

impl Audit {
    pub fn latest(&self) -> Option<Arc<Census>> {
        self.latest.lock().as_ref()?.1.clone()
    }

    fn is_due(&self, now: Millis) -> bool {
        self.latest.lock().as_ref().is_none_or(|(run, _)| run.has_rested(now, REST_FACTOR))
    }
}

impl Service {
    pub fn audit_if_due(&self) {
        if let Some(_alone) = self.audit.taking.try_lock()
            && self.audit.is_due(self.clock.now())
        {
            let (census, run) = self.timed_census(&Caller::OWNER);
            *self.audit.latest.lock() = Some((run, census.ok()));
        }
    }

    /// A fresh census. One of every site becomes the latest, and so puts off the next.
    pub fn audit_now(&self, caller: &Caller) -> Result<Arc<Census>, Unavailable> {
        let (census, run) = self.timed_census(caller);
        if let (Ok(census), None) = (&census, &caller.site) {
            *self.audit.latest.lock() = Some((run, Some(census.clone())));
        }
        census
    }

    fn timed_census(&self, caller: &Caller) -> (Result<Arc<Census>, Unavailable>, LastRun) {
        LastRun::of(&self.clock, || self.census(caller, IDS_READ).map(Arc::new))
    }
}
