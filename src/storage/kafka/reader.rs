//! Reading this shard's partitions from given offsets.

use std::time::Duration;

use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::KafkaError as Cause;
use rdkafka::error::RDKafkaErrorCode::{
    AutoOffsetReset, BadCompression, BadMessage, NotImplemented, TopicAuthorizationFailed,
};
use rdkafka::message::BorrowedMessage;
use rdkafka::{Message as _, Offset, TopicPartitionList};

use super::client::{self, Logged};
use super::{KafkaError, Layout};
use crate::config::KafkaConfig;
use crate::domain::time::Millis;

const DEFAULTS: [(&str, &str); 9] = [
    // librdkafka wants a name even for fixed partitions. The group is never joined.
    ("group.id", "kehai"),
    ("enable.auto.commit", "false"),
    // The default would skip to the end in silence.
    ("auto.offset.reset", "error"),
    ("check.crcs", "true"),
    ("queued.max.messages.kbytes", "16384"),
    ("fetch.max.bytes", "8388608"),
    ("fetch.queue.backoff.ms", "10"),
    ("fetch.error.backoff.ms", "100"),
    ("fetch.wait.max.ms", "100"),
];

pub struct Reader(BaseConsumer<Logged>);

pub struct Received<'a>(BorrowedMessage<'a>);

impl Reader {
    /// `offsets` has the next message to read, by partition.
    pub fn new(config: &KafkaConfig, offsets: &[u64]) -> Result<Self, KafkaError> {
        let consumer: BaseConsumer<_> = client::create(config, &DEFAULTS)?;
        let mut wanted = TopicPartitionList::new();
        for partition in Layout::new(config).own_partitions() {
            let offset = Offset::Offset(offsets[partition] as i64);
            wanted.add_partition_offset(&config.topic, partition as i32, offset)?;
        }
        consumer.assign(&wanted)?;
        Ok(Self(consumer))
    }

    /// After an error, this reader may have passed over messages, and must be replaced.
    pub fn next(&self, wait: Duration) -> Result<Option<Received<'_>>, KafkaError> {
        match self.0.poll(wait).transpose() {
            Ok(message) => Ok(message.map(Received)),
            Err(
                cause @ (Cause::MessageConsumptionFatal(_)
                | Cause::MessageConsumption(
                    AutoOffsetReset
                    | BadMessage
                    | BadCompression
                    | NotImplemented
                    | TopicAuthorizationFailed,
                )),
            ) => Err(cause.into()),
            // librdkafka recovers from the rest, such as a broker's restart, by itself.
            Err(cause) => {
                tracing::debug!(%cause, "a fetch failed");
                Ok(None)
            }
        }
    }

    /// Partitions and their next offsets. These pass the markers that end transactions, which
    /// take an offset each but are never received.
    pub fn positions(&self) -> Result<Vec<(usize, u64)>, KafkaError> {
        let positions = self.0.position()?;
        let known = positions.elements().into_iter().filter_map(|it| match it.offset() {
            Offset::Offset(offset) => Some((it.partition() as usize, offset as u64)),
            _ => None,
        });
        Ok(known.collect())
    }
}

impl Received<'_> {
    pub fn partition(&self) -> usize {
        self.0.partition() as usize
    }

    pub fn offset(&self) -> u64 {
        self.0.offset() as u64
    }

    /// Set by the producer or the broker, so it is the same on every replica.
    pub fn time(&self) -> Option<Millis> {
        self.0.timestamp().to_millis()
    }

    pub fn bytes(&self) -> &[u8] {
        self.0.payload().unwrap_or_default()
    }
}
