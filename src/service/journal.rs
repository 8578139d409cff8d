//! The log behind the store: local files, or a Kafka topic in a cluster.

use std::sync::Arc;

use super::OpenError;
use super::cluster::Cluster;
use super::metrics::Metrics;
use super::store::{Applied, Store};
use crate::config::Config;
use crate::storage::snapshot::Occasion;
use crate::storage::{self, CommitError, Error, Stats};

pub enum Journal {
    Local(storage::Journal<Store>),
    Kafka(Arc<Cluster>),
}

impl Journal {
    /// Restores the data folder into the empty `store`.
    pub(super) fn open(
        config: &Config,
        store: Arc<Store>,
        metrics: &Metrics,
    ) -> Result<Self, OpenError> {
        if let Some(kafka) = &config.kafka {
            return Ok(Self::Kafka(Cluster::open(kafka, &config.store, store, metrics)?.into()));
        }
        let snapshot_every = config.store.snapshot_every.duration();
        let options = storage::Options { snapshot_every, ..Default::default() };
        Ok(Self::Local(storage::Journal::open(&config.store.data_dir, store, options)?))
    }

    /// Returns once the record is durable, with what became of its events.
    pub async fn commit(&self, record: Vec<u8>) -> Result<Vec<Applied>, CommitError> {
        match self {
            Self::Local(journal) => journal.commit(record).await,
            Self::Kafka(cluster) => cluster.commit(record).await,
        }
    }

    pub fn snapshot(&self) -> Result<(), Error> {
        match self {
            Self::Local(journal) => journal.snapshot(),
            Self::Kafka(cluster) => cluster.snapshot(Occasion::Running),
        }
    }

    /// Takes a snapshot if anything changed, and unlocks the folder.
    pub fn close(&self) -> Result<(), Error> {
        match self {
            Self::Local(journal) => journal.close(),
            Self::Kafka(cluster) => cluster.close(),
        }
    }

    pub fn stats(&self) -> Stats {
        match self {
            Self::Local(journal) => journal.stats(),
            Self::Kafka(cluster) => cluster.stats(),
        }
    }
}
