//! One node of a cluster, whose log is a Kafka topic. `docs/cluster.md` states the promise.
//!
//! - Any node writes events to the topic, and each applies the partitions of its shard.
//! - A query is answered by the node that gets it, from records that it fetches from their owners.
//! - A node reads its own store only once it has caught up, and never across a gap.

mod calls;
mod follow;
mod gather;
mod listing;
mod metrics;
mod models;
pub mod moving;
mod peers;
mod progress;
mod publish;
mod reading;
mod scan;

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use tokio::runtime::Handle;

pub use self::calls::{Call, CallError, SHARD_HEADER};
use self::follow::Follower;
use self::metrics::ClusterMetrics;
use self::peers::Peers;
use self::progress::Progress;
use self::publish::Tickets;
use super::Service;
use super::metrics::Metrics;
use super::store::Store;
use crate::config::{KafkaConfig, StoreConfig};
use crate::storage::kafka::{KafkaError, Layout, Probe, Snapshots, Writer};
use crate::storage::snapshot::Occasion;
use crate::storage::{self, Stats};
use crate::threads::Priority;

const TICK: Duration = Duration::from_secs(1);

pub struct Cluster {
    config: KafkaConfig,
    layout: Layout,
    store: Arc<Store>,
    snapshots: Snapshots,
    writer: Writer,
    probe: Probe,
    progress: Progress,
    tickets: Tickets,
    peers: Peers,
    metrics: ClusterMetrics,
    /// Where threads that block run their calls.
    runtime: OnceLock<Handle>,
}

/// No replica of a shard answered in time.
#[derive(Debug, thiserror::Error)]
#[error(
    "a shard that this request needs has no ready replica that answers in time; check the nodes and Kafka, and retry"
)]
pub struct Unavailable;

/// A thread's name, its pause between turns, and one turn.
pub(super) type Job = (&'static str, Priority, Duration, Box<dyn FnMut(&Service) + Send>);

impl Cluster {
    /// Restores the snapshot into the empty `store`. It does not wait for Kafka.
    pub(super) fn open(
        config: &KafkaConfig,
        store_config: &StoreConfig,
        store: Arc<Store>,
        metrics: &Metrics,
    ) -> Result<Self, KafkaError> {
        let (writer, probe) = (Writer::new(config)?, Probe::new(config)?);
        let (snapshots, offsets) = Snapshots::open(&store_config.data_dir, config, &*store)?;
        let metrics = ClusterMetrics::new(&metrics.registry);
        Ok(Self {
            config: config.clone(),
            layout: Layout::new(config),
            progress: Progress::new(offsets),
            tickets: Tickets::new(),
            peers: Peers::new(config, &metrics),
            runtime: OnceLock::new(),
            store,
            snapshots,
            writer,
            probe,
            metrics,
        })
    }

    /// The node's background work. Call it within the runtime that serves.
    pub(super) fn jobs(self: &Arc<Self>) -> Vec<Job> {
        self.runtime.get_or_init(Handle::current);
        let mut follower = Follower::new(self.clone());
        let (watcher, saver) = (self.clone(), self.clone());
        let mut jobs: Vec<Job> = vec![
            (
                "follow",
                Priority::Normal,
                Duration::ZERO,
                Box::new(move |service| follower.turn(service)),
            ),
            ("probe", Priority::Normal, TICK, Box::new(move |_| drop(watcher.check_topic()))),
            ("snapshot", Priority::Bulk, TICK, Box::new(move |service| saver.save_if_due(service))),
        ];
        if self.config.trainer.is_none() {
            tracing::warn!("no node retrains, because kafka.trainer is not set");
        } else if !self.config.is_trainer() {
            jobs.push(("models", Priority::Normal, TICK, Box::new(models::copier(self.clone()))));
        }
        jobs
    }

    /// Why this node is not ready, if it is not.
    pub fn readiness(&self) -> Result<(), String> {
        self.progress.readiness()
    }

    pub(super) fn stats(&self) -> Stats {
        Stats { log_failing: self.progress.is_write_failing(), ..self.snapshots.stats() }
    }

    pub(super) fn snapshot(&self, occasion: Occasion) -> Result<(), storage::Error> {
        self.snapshots.save(|| self.progress.offsets().applied, &*self.store, occasion)
    }

    pub(super) fn close(&self) -> Result<(), storage::Error> {
        let saved =
            if self.stats().log_bytes > 0 { self.snapshot(Occasion::Stopping) } else { Ok(()) };
        self.snapshots.close();
        saved
    }

    fn save_if_due(&self, service: &Service) {
        let every = service.catalog().config.store.snapshot_every.duration();
        if self.snapshots.is_due(every)
            && let Err(cause) = self.snapshot(Occasion::Running)
        {
            tracing::error!(%cause, "the snapshot failed; the topic keeps everything meanwhile");
        }
    }

    /// Notes whether the topic can be reached, and returns where its partitions end.
    fn check_topic(&self) -> Result<Vec<u64>, KafkaError> {
        let ends = self.probe.check_topic().and_then(|()| self.probe.ends());
        self.progress.note_check(&ends);
        ends
    }

    fn block_on<T>(&self, work: impl Future<Output = T>) -> Result<T, Unavailable> {
        Ok(self.runtime.get().ok_or(Unavailable)?.block_on(work))
    }
}
