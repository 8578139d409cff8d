//! When snapshots are taken, and the thread that takes them in the background.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use super::journal::Shared;
use super::snapshot::Occasion;
use super::{Error, Options, State, Stats, log, snapshot};

/// The log may grow to this many times the last snapshot. An event is several times larger in the
/// log than in a snapshot, so a lower factor would spend much of ingest's time on saving.
const LOG_PER_SNAPSHOT: u64 = 4;
pub const RETRY_AFTER: Duration = Duration::from_secs(60);

pub enum Wake {
    Snapshot,
    Stop,
}

pub fn run<S: State>(shared: &Shared<S>, wakes: &Receiver<Wake>) {
    let every = shared.options.snapshot_every;
    let mut wait = every;
    while let Ok(Wake::Snapshot) | Err(RecvTimeoutError::Timeout) = wakes.recv_timeout(wait) {
        match shared.snapshot_if_changed(Occasion::Running) {
            Ok(()) => {
                shared.snapshot_claimed.store(false, Relaxed);
                wait = every;
            }
            Err(cause) => {
                tracing::error!(%cause, "the snapshot failed; the log keeps everything meanwhile");
                // Keeps the writer from asking again before the wait is over.
                shared.snapshot_claimed.store(true, Relaxed);
                wait = every.min(RETRY_AFTER);
            }
        }
    }
}

/// Whether the log is large enough, beside the last snapshot, to call for the next.
pub fn has_outgrown(stats: &Stats, options: &Options) -> bool {
    stats.log_bytes > options.min_log_bytes.max(stats.snapshot_bytes * LOG_PER_SNAPSHOT)
}

impl<S: State> Shared<S> {
    /// True once for each time that the log outgrows the last snapshot.
    pub fn claim_snapshot_for_size(&self) -> bool {
        let stats = *self.stats.lock();
        has_outgrown(&stats, &self.options) && !self.snapshot_claimed.swap(true, Relaxed)
    }

    pub fn snapshot_if_changed(&self, occasion: Occasion) -> Result<(), Error> {
        let stats = *self.stats.lock();
        if stats.log_bytes > 0 || stats.snapshot_failing { self.snapshot(occasion) } else { Ok(()) }
    }

    pub fn snapshot(&self, occasion: Occasion) -> Result<(), Error> {
        let _alone = self.snapshotting.lock();
        let began = Instant::now();
        let saved = self.save(occasion);
        let mut stats = self.stats.lock();
        stats.snapshot_failing = saved.is_err();
        let saved = saved.inspect_err(|_| stats.failed_snapshots += 1)?;
        stats.snapshots += 1;
        stats.snapshot_bytes = saved.snapshot_bytes;
        stats.snapshot_time = began.elapsed();
        stats.log_bytes -= saved.pruned_log_bytes;
        Ok(())
    }

    fn save(&self, occasion: Occasion) -> Result<Saved, Error> {
        let (next, pruned_log_bytes) = {
            let mut log = self.log.lock().map_err(|_| Error::Panicked)?;
            let failed = Error::io("start a log file in", self.disk.dir().to_owned());
            (log.roll().map_err(failed)?, self.stats.lock().log_bytes)
        };
        let snapshot_bytes =
            snapshot::write(&*self.disk, next, &log::position(next), &*self.state, occasion)?;
        Ok(Saved { snapshot_bytes, pruned_log_bytes })
    }
}

struct Saved {
    snapshot_bytes: u64,
    pruned_log_bytes: u64,
}
