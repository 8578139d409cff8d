//! A state kept durable in one data folder.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::mpsc::{self, Sender};
use std::thread::JoinHandle;
use std::time::Duration;

use parking_lot::{Mutex, RwLock};
use tokio::sync::oneshot;

use super::disk::{Disk, Folder, Lock};
use super::log::Log;
use super::snapshot::Occasion;
use super::snapshotter::{self, Wake};
use super::writer::{self, Commit};
use super::{CommitError, Error, State, files, recovery};
use crate::threads::{self, Priority};

const MAX_RECORD_BYTES: usize = 256 << 20;

#[derive(Debug, Clone, Copy)]
pub struct Options {
    /// The longest wait between snapshots while anything has changed. It bounds how long erased
    /// data stays on disk.
    pub snapshot_every: Duration,
    /// A log up to this size never causes a snapshot by its size.
    pub min_log_bytes: u64,
}

impl Default for Options {
    fn default() -> Self {
        Self { snapshot_every: Duration::from_secs(3600), min_log_bytes: 64 << 20 }
    }
}

/// Counts since the journal was opened, and its present condition.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Stats {
    /// Records made durable, and the syncs that took.
    pub records: u64,
    pub syncs: u64,
    /// Records refused because of the disk.
    pub failed_records: u64,
    /// Whether the last attempt to write the log failed.
    pub log_failing: bool,
    /// The log that a restart would replay.
    pub log_bytes: u64,
    pub snapshots: u64,
    pub failed_snapshots: u64,
    /// Whether the last attempt at a snapshot failed.
    pub snapshot_failing: bool,
    /// The newest snapshot's size, and how long it took if this journal wrote it.
    pub snapshot_bytes: u64,
    pub snapshot_time: Duration,
    /// What the start replayed, and the size of the torn tail that it cut.
    pub replayed_records: u64,
    pub torn_bytes: u64,
}

/// What the journal shares with its threads. Locks are taken in the order of the fields.
pub(super) struct Shared<S> {
    pub state: Arc<S>,
    pub disk: Arc<dyn Disk>,
    pub options: Options,
    /// Set while the snapshotter needs no further call from the writer.
    pub snapshot_claimed: AtomicBool,
    pub snapshotting: Mutex<()>,
    /// Poisoned if applying a record panics: the state then lacks a logged record, and no snapshot
    /// may replace the log.
    pub log: std::sync::Mutex<Log>,
    pub stats: Mutex<Stats>,
}

/// The only way to change a durable state. Dropping it without [`close`](Self::close) loses
/// nothing, but leaves the log for the next start to replay.
pub struct Journal<S: State> {
    shared: Arc<Shared<S>>,
    /// `None` once closed, like `running`.
    queue: RwLock<Option<Sender<Commit<S>>>>,
    running: Mutex<Option<Running>>,
}

struct Running {
    writer: JoinHandle<()>,
    snapshotter: JoinHandle<()>,
    wake: Sender<Wake>,
    lock: Option<Lock>,
}

impl<S: State> Journal<S> {
    /// Locks `dir`, creating it if need be, and restores its contents into the empty `state`.
    pub fn open(dir: &Path, state: Arc<S>, options: Options) -> Result<Self, Error> {
        let folder = Folder::at(dir);
        let lock = folder.claim()?;
        Self::start(Arc::new(restore(Arc::new(folder), state, options)?), Some(lock))
    }

    /// [`open`](Self::open) on a [`Disk`] that nobody else writes to.
    pub fn open_on(disk: Arc<dyn Disk>, state: Arc<S>, options: Options) -> Result<Self, Error> {
        Self::start(Arc::new(restore(disk, state, options)?), None)
    }

    fn start(shared: Arc<Shared<S>>, lock: Option<Lock>) -> Result<Self, Error> {
        let (queue, commits) = mpsc::channel();
        let (wake, wakes) = mpsc::channel();
        // The log may hold an erasure of any age, and restarts must not put off its snapshot.
        if shared.stats.lock().log_bytes > 0 {
            let _ = wake.send(Wake::Snapshot);
        }
        let writer_wake = wake.clone();
        let writer = spawn("log", Priority::Normal, &shared, move |it| {
            writer::run(it, &commits, &writer_wake)
        })?;
        let snapshotter =
            spawn("snapshot", Priority::Bulk, &shared, move |it| snapshotter::run(it, &wakes))?;
        let running = Running { writer, snapshotter, wake, lock };
        Ok(Self { shared, queue: RwLock::new(Some(queue)), running: Mutex::new(Some(running)) })
    }

    /// Returns once `record` is synced and applied. Dropping the future does not take the record
    /// back. The queue is unbounded: the caller limits how much is in flight.
    pub async fn commit(&self, record: Vec<u8>) -> Result<S::Outcome, CommitError> {
        if record.len() > MAX_RECORD_BYTES {
            return Err(CommitError::TooLarge { bytes: record.len(), limit: MAX_RECORD_BYTES });
        }
        let (reply, outcome) = oneshot::channel();
        if let Some(queue) = &*self.queue.read() {
            // A commit that is not queued drops its `reply`, which reads as `Closed` below.
            let _ = queue.send(Commit { record, reply });
        } else {
            return Err(CommitError::Closed);
        }
        outcome.await.unwrap_or(Err(CommitError::Closed))
    }

    /// Takes a snapshot now and prunes the log. It blocks the caller, but not commits.
    pub fn snapshot(&self) -> Result<(), Error> {
        match &*self.running.lock() {
            Some(_) => self.shared.snapshot(Occasion::Running),
            None => Err(Error::Closed),
        }
    }

    /// Finishes the queued commits, takes a snapshot if anything changed, and unlocks the folder.
    /// It blocks. An error loses nothing, as the log still holds what was acknowledged.
    pub fn close(&self) -> Result<(), Error> {
        self.stop(|shared| shared.snapshot_if_changed(Occasion::Stopping))
    }

    pub fn stats(&self) -> Stats {
        *self.shared.stats.lock()
    }

    fn stop(&self, last: impl FnOnce(&Shared<S>) -> Result<(), Error>) -> Result<(), Error> {
        let mut running = self.running.lock();
        let Some(Running { writer, snapshotter, wake, lock: _held }) = running.take() else {
            return Ok(());
        };
        *self.queue.write() = None;
        let written = writer.join();
        let _ = wake.send(Wake::Stop);
        written.and(snapshotter.join()).map_err(|_| Error::Panicked)?;
        last(&self.shared)
    }
}

impl<S: State> Drop for Journal<S> {
    fn drop(&mut self) {
        let _ = self.stop(|_| Ok(()));
    }
}

fn restore<S: State>(
    disk: Arc<dyn Disk>,
    state: Arc<S>,
    options: Options,
) -> Result<Shared<S>, Error> {
    let recovered = recovery::recover(&*disk, &*state)?.unwrap_or_default();
    let mut stats = Stats {
        log_bytes: recovered.log_bytes,
        snapshot_bytes: recovered.snapshot_bytes,
        replayed_records: recovered.tail.next - recovered.start,
        torn_bytes: recovered.tail.torn_bytes,
        ..Stats::default()
    };
    if stats.torn_bytes > 0 {
        tracing::warn!(bytes = stats.torn_bytes, "cutting an unfinished write off the log");
    }
    // A disk that cannot be written to must not keep the server from scoring.
    if let Err(cause) = files::prune(&*disk, recovered.start) {
        tracing::error!(%cause, "old files stay until the next snapshot");
        stats.snapshot_failing = true;
    }
    let mut log = Log::resume(disk.clone(), recovered.tail)?;
    if let Err(cause) = log.repair() {
        tracing::error!(%cause, "the log cannot be written");
        stats.log_failing = true;
    }
    Ok(Shared {
        state,
        disk,
        options,
        snapshot_claimed: AtomicBool::new(false),
        snapshotting: Mutex::new(()),
        log: log.into(),
        stats: Mutex::new(stats),
    })
}

fn spawn<S: State>(
    name: &str,
    priority: Priority,
    shared: &Arc<Shared<S>>,
    work: impl FnOnce(&Shared<S>) + Send + 'static,
) -> Result<JoinHandle<()>, Error> {
    let failed = Error::io("start a thread for", shared.disk.dir().to_owned());
    let shared = shared.clone();
    threads::spawn(name, priority, move || work(&shared)).map_err(failed)
}
