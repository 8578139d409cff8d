//! Moving data: from one node into a cluster, and from one number of shards to another.

use std::path::{Path, PathBuf};

use futures_util::future::try_join_all;

use super::publish::NO_TICKET;
use crate::config::KafkaConfig;
use crate::service::store::{Held, Store};
use crate::storage::batch::{self, Batch};
use crate::storage::disk::Folder;
use crate::storage::kafka::{
    KafkaError, Layout, Message, NOT_HELD, Probe, Snapshots, Writer, parcels,
};
use crate::storage::snapshot::Occasion;
use crate::storage::{self, Damage};

/// How much is on its way to Kafka at once.
const BATCH_BYTES: usize = 1 << 20;

#[derive(Debug, thiserror::Error)]
pub enum MoveError {
    #[error(transparent)]
    Storage(#[from] storage::Error),
    #[error(transparent)]
    Kafka(#[from] KafkaError),
    #[error(transparent)]
    Damage(#[from] Damage),
    #[error("{0} holds no snapshot; name a node's data folder, or a copy of one")]
    NoSnapshot(PathBuf),
    #[error("{0} holds a snapshot already; name an empty data folder for the new shard")]
    NotEmpty(PathBuf),
    #[error("the snapshot in {0} has another number of partitions than kafka.partitions")]
    Partitions(PathBuf),
    #[error("no snapshot holds partition {0}; name one data folder from each of the old shards")]
    Uncovered(usize),
}

/// Writes all that a stopped node holds to the topic, erasures first. Returns what that was.
pub async fn import(config: &KafkaConfig, dir: &Path) -> Result<Held, MoveError> {
    let (writer, layout) = (Writer::new(config)?, Layout::new(config));
    Probe::new(config)?.check_topic()?;
    // A tombstone only suppresses what comes after it, so no erasure may follow the copy.
    let _stopped = dir.is_dir().then(|| Folder::at(dir).claim()).transpose()?;
    let store = Store::default();
    storage::read(dir, &store)?;
    for chunk in store.portable_tombstones() {
        let send = |partition| writer.send(partition, None, Message::Tombstones(&chunk));
        try_join_all((0..layout.partitions).map(send)).await?;
    }
    let (mut ids, mut batch) = (store.ids(None).flatten().peekable(), Batch::new(None, 0));
    while let Some(id) = ids.next() {
        store.events_of(&id, |event| batch.push(event));
        if batch.bytes() >= BATCH_BYTES || ids.peek().is_none() {
            let record = std::mem::replace(&mut batch, Batch::new(None, 0)).into_bytes();
            let parcels = parcels(&layout, &batch::decode(&record)?.1, None);
            try_join_all(parcels.iter().map(|parcel| writer.send_parcel(parcel, NO_TICKET)))
                .await?;
        }
    }
    Ok(store.held())
}

/// Builds the configured shard's snapshot in `dir` from those in `sources`, one at a time. Each
/// partition's users and offset come from the same snapshot, so their ages need not match.
pub fn reshard(config: &KafkaConfig, sources: &[PathBuf], dir: &Path) -> Result<Held, MoveError> {
    let (store, layout) = (Store::default(), Layout::new(config));
    if dir.is_dir() && Snapshots::newest(dir, config)?.is_some() {
        return Err(MoveError::NotEmpty(dir.to_owned()));
    }
    let (snapshots, _) = Snapshots::open(dir, config, &store)?;
    let mut offsets = vec![NOT_HELD; layout.partitions];
    for source in sources {
        let snapshot = Snapshots::newest(source, config)?;
        let snapshot = snapshot.ok_or_else(|| MoveError::NoSnapshot(source.clone()))?;
        let theirs = snapshot.position().offsets.clone();
        if theirs.len() != layout.partitions {
            return Err(MoveError::Partitions(source.clone()));
        }
        let is_taken = |it: usize| {
            layout.holds_partition(it) && offsets[it] == NOT_HELD && theirs[it] != NOT_HELD
        };
        let taken: Vec<bool> = (0..layout.partitions).map(is_taken).collect();
        if taken.contains(&true) {
            let old = Store::default();
            snapshot.load(&old)?;
            let mut ids = old.ids(None).flatten().filter(|id| taken[layout.partition_of(id)]);
            ids.try_for_each(|id| store.adopt(&old, &id))?;
            old.portable_tombstones().iter().try_for_each(|it| store.adopt_tombstones(it))?;
        }
        layout.own_partitions().filter(|&it| taken[it]).for_each(|it| offsets[it] = theirs[it]);
    }
    if let Some(partition) = layout.own_partitions().find(|&it| offsets[it] == NOT_HELD) {
        return Err(MoveError::Uncovered(partition));
    }
    snapshots.save(|| offsets.clone(), &store, Occasion::Stopping)?;
    Ok(store.held())
}
