//! What can go wrong with the topic, and what the operator can do about it.

use std::ops::Range;
use std::path::PathBuf;

use crate::storage;

type Cause = rdkafka::error::KafkaError;

#[derive(Debug, thiserror::Error)]
pub enum KafkaError {
    #[error(transparent)]
    Storage(#[from] storage::Error),

    #[error("bad setting under kafka.client: {0}")]
    Setting(String),

    #[error("Kafka does not answer ({0}); check the brokers, kafka.brokers and kafka.client")]
    Unreachable(#[from] Cause),

    #[error(
        "Kafka does not offer the topic {topic} ({why}); create it with {partitions} partitions, \
         and let this client describe, read and write it"
    )]
    NoTopic { topic: String, partitions: usize, why: String },

    #[error(
        "the topic has {found} partitions, and kafka.partitions is {expected}; correct the \
         setting, or if partitions were added, move to a new topic"
    )]
    Partitions { found: usize, expected: usize },

    #[error(
        "this node needs partition {partition} from offset {needed}, and the topic holds {held:?}; \
         restart it on a copy of a replica's snapshot, or set kafka.accept_gaps to go on without \
         the missing events and erasures"
    )]
    Gap { partition: usize, needed: u64, held: Range<u64> },

    #[error("a message has format version {0}, which this release cannot read; upgrade this node")]
    NewerMessage(u8),

    #[error(
        "{dir} holds a single node's log. Nothing was changed. Give this node a data folder of \
         its own, and send the old one's events with `kehai cluster import`"
    )]
    LocalLog { dir: PathBuf },

    #[error(
        "the snapshot in {dir} is of another shard, or of another number of shards or partitions. \
         Nothing was changed. Either correct [kafka], or build this shard's snapshot with `kehai \
         cluster reshard`"
    )]
    OtherShard { dir: PathBuf },
}
