//! A Kafka topic as the log: where each id goes, what a message holds, and the clients.
//!
//! There is no consumer group. A node reads fixed partitions, and keeps its offsets in its
//! snapshots, beside the state that they describe. `docs/cluster.md` states the promise.

mod checkpoints;
mod client;
mod error;
mod layout;
mod message;
mod probe;
mod reader;
mod writer;

pub use self::{
    checkpoints::{Checkpoints, NOT_HELD, is_kafka},
    error::KafkaError,
    layout::Layout,
    message::{Message, Parcel, parcels},
    probe::Probe,
    reader::{Reader, Received},
    writer::Writer,
};
