//! A cluster node's data folder: one snapshot, with the offsets to resume from.

use std::path::Path;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::{KafkaError, Layout};
use crate::config::KafkaConfig;
use crate::storage::disk::{Disk, Folder, Lock};
use crate::storage::files::{self, Kind};
use crate::storage::snapshot::{self, Occasion, Position, Snapshot};
use crate::storage::snapshotter::{RETRY_AFTER, has_outgrown};
use crate::storage::{Error, Options, State, Stats};

/// In place of an offset, for another shard's partition.
pub const NOT_HELD: u64 = u64::MAX;
const LOG_PREFIX: &str = "kafka:";

pub fn is_kafka(position: &Position) -> bool {
    position.log.starts_with(LOG_PREFIX)
}

pub struct Snapshots {
    folder: Folder,
    log: String,
    /// Held while a snapshot is written. `None` once closed.
    open: Mutex<Option<Open>>,
    stats: Mutex<Stats>,
}

struct Open {
    _lock: Lock,
    number: u64,
    last_try: Instant,
}

impl Snapshots {
    /// Locks `dir`, loads its snapshot into the empty `state`, and returns the offsets with it.
    pub fn open(
        dir: &Path,
        config: &KafkaConfig,
        state: &impl State,
    ) -> Result<(Self, Vec<u64>), KafkaError> {
        let (folder, layout) = (Folder::at(dir), Layout::new(config));
        let mut open = Open { _lock: folder.claim()?, number: 0, last_try: Instant::now() };
        if !Kind::Log.numbers(&files::list(&folder)?).is_empty() {
            return Err(KafkaError::LocalLog { dir: dir.to_owned() });
        }
        let start = |partition| if layout.holds_partition(partition) { 0 } else { NOT_HELD };
        let mut offsets: Vec<_> = (0..layout.partitions).map(start).collect();
        let mut stats = Stats::default();
        if let Some(snapshot) = Self::newest(dir, config)? {
            let saved = &snapshot.position().offsets;
            let is_held = |&offset: &u64| offset != NOT_HELD;
            if !saved.iter().map(is_held).eq(offsets.iter().map(is_held)) {
                return Err(KafkaError::OtherShard { dir: dir.to_owned() });
            }
            offsets.clone_from(saved);
            (open.number, stats.snapshot_bytes) = (snapshot.number(), snapshot.size());
            snapshot.load(state)?;
        }
        let (open, stats) = (Mutex::new(Some(open)), Mutex::new(stats));
        Ok((Self { folder, log: log_name(config), open, stats }, offsets))
    }

    /// The snapshot in any node's folder, which must be of this topic.
    pub fn newest(dir: &Path, config: &KafkaConfig) -> Result<Option<Snapshot>, Error> {
        let (folder, expected) = (Folder::at(dir), log_name(config));
        match Snapshot::newest(&folder)? {
            Some(snapshot) if snapshot.position().log != expected => Err(Error::OtherLog {
                file: folder.path(&Kind::Snapshot.name(snapshot.number())),
                found: snapshot.position().log.clone(),
                expected,
            }),
            snapshot => Ok(snapshot),
        }
    }

    /// `log_bytes` counts what was applied since the snapshot.
    pub fn stats(&self) -> Stats {
        *self.stats.lock()
    }

    pub fn count_applied(&self, bytes: u64) {
        self.stats.lock().log_bytes += bytes;
    }

    pub fn is_due(&self, every: Duration) -> bool {
        let rested = self.open.lock().as_ref().map(|open| open.last_try.elapsed());
        let stats = self.stats();
        let wait = match stats {
            Stats { log_bytes: 0, .. } => return false,
            Stats { snapshot_failing: true, .. } => every.min(RETRY_AFTER),
            _ if has_outgrown(&stats, &Options::default()) => Duration::ZERO,
            _ => every,
        };
        rested.is_some_and(|rested| rested >= wait)
    }

    /// `offsets` gives, for each partition, the offset below which `state` holds everything.
    pub fn save(
        &self,
        offsets: impl Fn() -> Vec<u64>,
        state: &impl State,
        occasion: Occasion,
    ) -> Result<(), Error> {
        let mut open = self.open.lock();
        let open = open.as_mut().ok_or(Error::Closed)?;
        // In this order, bytes that are counted as saved are below the offsets.
        let (began, covered) = (Instant::now(), self.stats().log_bytes);
        let position = Position { log: self.log.clone(), offsets: offsets() };
        open.number += 1;
        let saved = snapshot::write(&self.folder, open.number, &position, state, occasion);
        open.last_try = Instant::now();
        let mut stats = self.stats.lock();
        stats.snapshot_failing = saved.is_err();
        stats.snapshot_bytes = saved.inspect_err(|_| stats.failed_snapshots += 1)?;
        stats.snapshots += 1;
        stats.snapshot_time = began.elapsed();
        stats.log_bytes -= covered;
        Ok(())
    }

    /// Unlocks the folder.
    pub fn close(&self) {
        *self.open.lock() = None;
    }
}

fn log_name(config: &KafkaConfig) -> String {
    format!("{LOG_PREFIX}{}", config.topic)
}
