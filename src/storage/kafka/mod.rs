//! A Kafka topic as the log: where each id goes, what a message holds, and the clients.
//!
//! There is no consumer group. A node reads fixed partitions, and keeps its offsets in its
//! snapshots, beside the state that they describe. `docs/cluster.md` states the promise.

mod client;
mod error;
mod layout;
mod message;
mod probe;
mod reader;
mod snapshots;
mod writer;

pub use self::error::KafkaError;
pub use self::layout::Layout;
pub use self::message::{Message, Parcel, parcels};
pub use self::probe::Probe;
pub use self::reader::{Reader, Received};
pub use self::snapshots::{NOT_HELD, Snapshots, is_kafka};
pub use self::writer::Writer;
