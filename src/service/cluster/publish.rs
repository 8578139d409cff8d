//! Committing a record: to the topic, and then back through this node's own follower.

use std::hash::{BuildHasher, RandomState};
use std::iter;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use dashmap::DashMap;
use futures_util::future::try_join_all;
use tokio::sync::oneshot;
use tokio::time::{Instant, timeout_at};

use super::Cluster;
use crate::service::store::Applied;
use crate::storage::kafka::{Parcel, parcels};
use crate::storage::{CommitError, batch};

/// A larger record is sorted into messages off the request threads.
const INLINE_BYTES: usize = 16 << 10;
/// How long an acknowledgement waits for this node to apply its share.
const APPLY_WAIT: Duration = Duration::from_secs(1);
/// On a message that nobody waits for.
pub const NO_TICKET: u64 = 0;

/// The messages whose outcome a request is waiting for.
pub struct Tickets {
    /// Starts at random, so that no two nodes or runs share numbers.
    next: AtomicU64,
    waiting: DashMap<u64, oneshot::Sender<Vec<Applied>>>,
}

struct Ticket<'a> {
    number: u64,
    outcomes: oneshot::Receiver<Vec<Applied>>,
    tickets: &'a Tickets,
}

impl Tickets {
    pub fn new() -> Self {
        Self { next: RandomState::new().hash_one(()).into(), waiting: DashMap::new() }
    }

    pub fn answer(&self, number: u64, outcomes: Vec<Applied>) {
        if let Some((_, waiting)) = self.waiting.remove(&number) {
            drop(waiting.send(outcomes));
        }
    }

    fn issue(&self) -> Ticket<'_> {
        let (number, (reply, outcomes)) = (self.next.fetch_add(1, Relaxed), oneshot::channel());
        self.waiting.insert(number, reply);
        Ticket { number, outcomes, tickets: self }
    }
}

impl Drop for Ticket<'_> {
    fn drop(&mut self) {
        self.tickets.waiting.remove(&self.number);
    }
}

impl Cluster {
    /// Returns once every in-sync replica has the events. An event that this node does not see
    /// applied is reported as new. The outcomes are in no particular order.
    pub(in crate::service) async fn commit(
        self: &Arc<Self>,
        record: Vec<u8>,
    ) -> Result<Vec<Applied>, CommitError> {
        self.progress.writability().map_err(CommitError::Kafka)?;
        let parcels = self.sort(record).await?;
        let is_own = |parcel: &Parcel| {
            self.progress.is_ready() && self.layout.holds_partition(parcel.partition)
        };
        let tickets: Vec<_> =
            parcels.iter().map(|parcel| is_own(parcel).then(|| self.tickets.issue())).collect();
        let sends = parcels.iter().zip(&tickets).map(|(parcel, ticket)| {
            self.writer.send_parcel(parcel, ticket.as_ref().map_or(NO_TICKET, |it| it.number))
        });
        let written = try_join_all(sends).await;
        self.progress.note_write(written.is_err());
        written.map_err(|cause| CommitError::Kafka(cause.to_string()))?;

        let (deadline, mut outcomes) = (Instant::now() + APPLY_WAIT, Vec::new());
        for (parcel, ticket) in parcels.iter().zip(tickets) {
            let seen = match ticket {
                Some(mut ticket) => timeout_at(deadline, &mut ticket.outcomes).await.ok(),
                None => None,
            };
            let seen = seen.and_then(Result::ok).unwrap_or_default();
            outcomes
                .extend(seen.into_iter().chain(iter::repeat(Applied::New)).take(parcel.originals));
        }
        Ok(outcomes)
    }

    async fn sort(&self, record: Vec<u8>) -> Result<Vec<Parcel>, CommitError> {
        let (layout, is_small) = (self.layout, record.len() <= INLINE_BYTES);
        let sort = move || {
            let (received, events) = batch::decode(&record)?;
            Ok(parcels(&layout, &events, received))
        };
        if is_small {
            return sort();
        }
        tokio::task::spawn_blocking(sort).await.unwrap_or(Err(CommitError::Closed))
    }
}
