//! What a message in the topic holds. `docs/formats/topic.md` has the layout.

use std::collections::BTreeMap;

use super::{KafkaError, Layout};
use crate::domain::event::{Event, What};
use crate::domain::time::Millis;
use crate::storage::batch::Batch;

/// No UTF-8 text holds the byte 0xFF, so no JSON starts like this.
const MARK: &[u8] = b"\xffkehai";
const VERSION: u8 = 1;
const EVENTS: u8 = 0;
const TOMBSTONES: u8 = 1;
/// Well under the 1 MB that brokers take by default.
const PARCEL_BYTES: usize = 256 << 10;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Message<'a> {
    /// A log record. The ticket lets the node that wrote it recognise it.
    Events { ticket: u64, record: &'a [u8] },
    /// The erasures of a node that has moved into the cluster.
    Tombstones(&'a [u8]),
    /// Whatever another producer wrote.
    Json(&'a [u8]),
}

impl<'a> Message<'a> {
    pub fn read(bytes: &'a [u8]) -> Result<Self, KafkaError> {
        Ok(match bytes.strip_prefix(MARK) {
            Some(&[version, ..]) if version > VERSION => {
                return Err(KafkaError::NewerMessage(version));
            }
            Some([VERSION, EVENTS, rest @ ..]) => match rest.split_first_chunk() {
                Some((&ticket, record)) => {
                    Self::Events { ticket: u64::from_le_bytes(ticket), record }
                }
                None => Self::Json(bytes),
            },
            Some([VERSION, TOMBSTONES, rest @ ..]) => Self::Tombstones(rest),
            _ => Self::Json(bytes),
        })
    }

    pub fn to_bytes(self) -> Vec<u8> {
        match self {
            Self::Events { ticket, record } => {
                [MARK, &[VERSION, EVENTS], &ticket.to_le_bytes(), record].concat()
            }
            Self::Tombstones(bytes) => [MARK, &[VERSION, TOMBSTONES], bytes].concat(),
            Self::Json(bytes) => bytes.to_vec(),
        }
    }
}

/// Events that travel in one message.
pub struct Parcel {
    pub partition: usize,
    /// An id of that partition; absent for erasures.
    pub key: Option<String>,
    pub record: Vec<u8>,
    /// How many of its first events are in their user's partition. The others are copies.
    pub originals: usize,
}

/// Sorts events into messages. Each goes to its user's partition, and its link to the alias's too.
/// An erasure goes to every partition, since any of them may hold a link to the erased id.
pub fn parcels(layout: &Layout, events: &[Event<'_>], received: Option<Millis>) -> Vec<Parcel> {
    let mut packer = Packer { received, open: BTreeMap::new(), full: Vec::new() };
    for event in events.iter().filter(|event| event.what != What::Erasure) {
        packer.add(layout.partition_of(event.user), Some(event.user), event, true);
    }
    for event in events {
        if event.what == What::Erasure {
            (0..layout.partitions).for_each(|partition| packer.add(partition, None, event, false));
        } else if let Some(alias) = event.alias
            && layout.partition_of(alias) != layout.partition_of(event.user)
        {
            let link = Event { what: What::Link, ..*event };
            packer.add(layout.partition_of(alias), Some(alias), &link, false);
        }
    }
    let seal = |(parcel, batch): (Parcel, Batch)| Parcel { record: batch.into_bytes(), ..parcel };
    packer.full.into_iter().chain(packer.open.into_values()).map(seal).collect()
}

struct Packer {
    received: Option<Millis>,
    open: BTreeMap<usize, (Parcel, Batch)>,
    full: Vec<(Parcel, Batch)>,
}

impl Packer {
    fn add(&mut self, partition: usize, key: Option<&str>, event: &Event<'_>, is_original: bool) {
        let (parcel, batch) = self.open.entry(partition).or_insert_with(|| {
            let key = key.map(str::to_owned);
            let parcel = Parcel { partition, key, record: Vec::new(), originals: 0 };
            (parcel, Batch::new(self.received, 0))
        });
        parcel.originals += usize::from(is_original);
        batch.push(event);
        if batch.bytes() >= PARCEL_BYTES {
            self.full.extend(self.open.remove(&partition));
        }
    }
}
