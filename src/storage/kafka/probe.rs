//! Asking the brokers what the topic holds. Every call blocks.

use std::time::Duration;

use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::{KafkaError as Cause, RDKafkaErrorCode};
use rdkafka::{Offset, TopicPartitionList};

use super::client::{self, Logged};
use super::{KafkaError, Layout};
use crate::config::KafkaConfig;

const TIMEOUT: Duration = Duration::from_secs(3);

/// A client of its own, because a broker answers a connection's requests in order, and the
/// reader's are mostly waiting for messages.
pub struct Probe {
    client: BaseConsumer<Logged>,
    topic: String,
    layout: Layout,
}

impl Probe {
    pub fn new(config: &KafkaConfig) -> Result<Self, KafkaError> {
        let client = client::create(config, &[("enable.auto.commit", "false")])?;
        Ok(Self { client, topic: config.topic.clone(), layout: Layout::new(config) })
    }

    /// Whether the topic is there, with the partitions that ids are hashed to.
    pub fn check_topic(&self) -> Result<(), KafkaError> {
        // Log lines and errors queue up until they are polled for.
        while self.client.poll(Duration::from_millis(1)).is_some() {}
        let metadata = self.client.fetch_metadata(Some(&self.topic), TIMEOUT)?;
        let (topic, expected) = (metadata.topics().first(), self.layout.partitions);
        let found = topic.map_or(0, |topic| topic.partitions().len());
        if found == 0 {
            let code = topic.and_then(|topic| topic.error()).map(RDKafkaErrorCode::from);
            let why = code.unwrap_or(RDKafkaErrorCode::UnknownTopic).to_string();
            return Err(KafkaError::NoTopic {
                topic: self.topic.clone(),
                partitions: expected,
                why,
            });
        }
        if found == expected { Ok(()) } else { Err(KafkaError::Partitions { found, expected }) }
    }

    /// Each partition's oldest offset; 0 for those of other shards.
    pub fn starts(&self) -> Result<Vec<u64>, KafkaError> {
        self.offsets(Offset::Beginning)
    }

    /// The offset after each partition's newest message; 0 for those of other shards.
    pub fn ends(&self) -> Result<Vec<u64>, KafkaError> {
        self.offsets(Offset::End)
    }

    /// The protocol takes the two ends as special times, so one request covers a whole broker.
    fn offsets(&self, end: Offset) -> Result<Vec<u64>, KafkaError> {
        let mut asked = TopicPartitionList::new();
        for partition in self.layout.own_partitions() {
            asked.add_partition_offset(&self.topic, partition as i32, end)?;
        }
        let mut offsets = vec![0; self.layout.partitions];
        for found in self.client.offsets_for_times(asked, TIMEOUT)?.elements() {
            found.error()?;
            let Offset::Offset(offset) = found.offset() else {
                return Err(Cause::OffsetFetch(RDKafkaErrorCode::OffsetNotAvailable).into());
            };
            offsets[found.partition() as usize] = offset as u64;
        }
        Ok(offsets)
    }
}
