//! Writing to the topic.

use rdkafka::error::KafkaError as Cause;
use rdkafka::producer::{FutureProducer, FutureRecord};

use super::client::{self, Logged};
use super::{KafkaError, Message, Parcel};
use crate::config::KafkaConfig;

/// The producer is not idempotent and need not be: a repeated or reordered event changes nothing.
const DEFAULTS: [(&str, &str); 4] = [
    ("acks", "all"),
    ("linger.ms", "1"),
    ("compression.type", "lz4"),
    // Outlasts the election of a leader, and ends before a client gives up.
    ("message.timeout.ms", "5000"),
];

pub struct Writer {
    producer: FutureProducer<Logged>,
    topic: String,
}

impl Writer {
    pub fn new(config: &KafkaConfig) -> Result<Self, KafkaError> {
        Ok(Self { producer: client::create(config, &DEFAULTS)?, topic: config.topic.clone() })
    }

    /// Queues the message at once. The future ends when every in-sync replica has it.
    pub fn send(
        &self,
        partition: usize,
        key: Option<&str>,
        message: Message<'_>,
    ) -> impl Future<Output = Result<(), KafkaError>> + use<> {
        let bytes = message.to_bytes();
        let record = FutureRecord::to(&self.topic).partition(partition as i32).payload(&bytes);
        let queued = self.producer.send_result(FutureRecord { key, ..record });
        let queued = queued.map_err(|(cause, _)| cause);
        async {
            let delivery = queued?.await.map_err(|_| Cause::Canceled)?;
            Ok(delivery.map(drop).map_err(|(cause, _)| cause)?)
        }
    }

    pub fn send_parcel(
        &self,
        parcel: &Parcel,
        ticket: u64,
    ) -> impl Future<Output = Result<(), KafkaError>> + use<> {
        let message = Message::Events { ticket, record: &parcel.record };
        self.send(parcel.partition, parcel.key.as_deref(), message)
    }
}
