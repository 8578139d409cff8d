//! Applying the topic to the store.
//!
//! - An offset is passed only once its message is applied, and what it owes other shards is written.
//! - While memory is full, the follower reads on and applies only erasures and links, which do
//!   not depend on order. When there is room again, it goes back to where it stopped.

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use futures_util::future::try_join_all;

use super::progress::Offsets;
use super::publish::NO_TICKET;
use super::{Cluster, TICK};
use crate::domain::event::What;
use crate::domain::limits::CLOCK_SKEW_MILLIS;
use crate::domain::time::{LATEST, Millis};
use crate::input::json::read_events;
use crate::service::Service;
use crate::service::access::Caller;
use crate::service::ingest::Intake;
use crate::storage::kafka::{KafkaError, Message, Parcel, Reader, Received, parcels};
use crate::storage::{Damage, batch};

/// How long a turn waits for its first message.
const POLL_WAIT: Duration = Duration::from_millis(100);
const MESSAGES_PER_TURN: u64 = 1000;
const BYTES_PER_TURN: usize = 4 << 20;

pub struct Follower {
    cluster: Arc<Cluster>,
    reader: Option<Reader>,
    is_paused: bool,
}

/// One turn's work.
struct Turn<'a> {
    cluster: &'a Cluster,
    service: &'a Service,
    /// What other producers put in this shard's partitions, and other shards need.
    relays: Vec<Parcel>,
}

impl Follower {
    pub fn new(cluster: Arc<Cluster>) -> Self {
        Self { cluster, reader: None, is_paused: false }
    }

    pub fn turn(&mut self, service: &Service) {
        if self.cluster.progress.has_gap() {
            return thread::sleep(TICK);
        }
        if self.is_paused && service.check_memory().is_ok() {
            tracing::info!("memory has room again; applying the events that waited");
            (self.reader, self.is_paused) = (None, false);
        }
        let outcome = match self.reader.take() {
            Some(reader) => self.read(service, &reader).map(|()| reader),
            None => self.connect(),
        };
        self.cluster.metrics.paused.set(self.is_paused.into());
        match outcome {
            Ok(reader) => self.reader = Some(reader),
            Err(gap @ KafkaError::Gap { .. }) => self.cluster.progress.note_gap(&gap),
            Err(cause) => {
                self.cluster.progress.note_obstacle(Some(&cause));
                thread::sleep(TICK);
            }
        }
    }

    /// Starts from what has been applied, if the topic still holds that.
    fn connect(&self) -> Result<Reader, KafkaError> {
        let Cluster { config, layout, probe, progress, .. } = &*self.cluster;
        let (ends, starts) = (self.cluster.check_topic()?, probe.starts()?);
        let mut applied = progress.offsets().applied;
        for partition in layout.own_partitions() {
            let (needed, start, end) = (applied[partition], starts[partition], ends[partition]);
            if !(start..=end).contains(&needed) {
                if !config.accept_gaps {
                    return Err(KafkaError::Gap { partition, needed, held: start..end });
                }
                tracing::warn!(partition, needed, start, end, "going on across a gap");
                applied[partition] = start;
            }
        }
        let reader = Reader::new(config, &applied)?;
        progress.advance(Offsets { read: applied.clone(), applied });
        Ok(reader)
    }

    fn read(&mut self, service: &Service, reader: &Reader) -> Result<(), KafkaError> {
        let cluster = &*self.cluster;
        let mut turn = Turn { cluster, service, relays: Vec::new() };
        let mut offsets = cluster.progress.offsets();
        let (mut messages, mut applied, mut bytes) = (0, 0, 0);
        let mut pass = |partition: usize, next: u64, is_paused: bool| {
            offsets.read[partition] = next.max(offsets.read[partition]);
            if !is_paused {
                offsets.applied[partition] = offsets.read[partition];
            }
        };
        while messages < MESSAGES_PER_TURN && bytes < BYTES_PER_TURN {
            let wait = if messages == 0 { POLL_WAIT } else { Duration::ZERO };
            let Some(message) = reader.next(wait)? else { break };
            if !self.is_paused && service.check_memory().is_err() {
                tracing::warn!("the store is at max_memory; events wait in the topic");
                self.is_paused = true;
            }
            turn.take(&message, self.is_paused)?;
            pass(message.partition(), message.offset() + 1, self.is_paused);
            applied += u64::from(!self.is_paused);
            (messages, bytes) = (messages + 1, bytes + message.bytes().len());
        }
        for (partition, next) in reader.positions()? {
            pass(partition, next, self.is_paused);
        }
        turn.relay()?;
        cluster.progress.advance(offsets);
        if messages > 0 {
            cluster.snapshots.count_applied(bytes as u64);
            cluster.progress.note_obstacle(None);
            cluster.metrics.messages.inc_by(applied);
        }
        Ok(())
    }
}

impl Turn<'_> {
    fn take(&mut self, received: &Received<'_>, is_paused: bool) -> Result<(), KafkaError> {
        let (partition, Cluster { store, metrics, .. }) = (received.partition(), self.cluster);
        let taken = match Message::read(received.bytes())? {
            Message::Events { ticket, record } => {
                self.take_events(partition, ticket, record, is_paused)
            }
            Message::Tombstones(chunk) => store.adopt_tombstones(chunk),
            Message::Json(_) if is_paused => Ok(()),
            Message::Json(text) => self.take_json(text, received.time()),
        };
        // What is passed over now is read again, and counted then.
        if let Err(cause) = taken
            && !is_paused
        {
            metrics.bad_messages.inc();
            // A broken producer must not fill the log.
            if metrics.bad_messages.get().is_power_of_two() {
                let offset = received.offset();
                tracing::warn!(partition, offset, %cause, "skipped a bad message");
            }
        }
        Ok(())
    }

    /// The other half of a link has a message of its own, in its own id's partition.
    fn take_events(
        &self,
        partition: usize,
        ticket: u64,
        record: &[u8],
        is_paused: bool,
    ) -> Result<(), Damage> {
        let Cluster { store, layout, tickets, .. } = self.cluster;
        let (received, mut events) = batch::decode(record)?;
        if is_paused {
            // An erasure must find every linked id, so links cannot wait either.
            events.retain(|event| event.what == What::Erasure || event.alias.is_some());
            for event in events.iter_mut().filter(|event| event.what != What::Erasure) {
                (event.what, event.receipt) = (What::Link, None);
            }
        }
        let outcomes =
            store.apply_where(&events, received, |id| layout.partition_of(id) == partition);
        tickets.answer(ticket, outcomes);
        let times = events.iter().filter(|event| event.what != What::Erasure).map(|it| it.time);
        self.service.metrics.saw_event(times.max().unwrap_or(0));
        Ok(())
    }

    /// Events are judged as of the message's own time, so that a replay takes the same ones.
    fn take_json(&mut self, text: &[u8], time: Option<Millis>) -> Result<(), Damage> {
        let Cluster { store, layout, metrics, .. } = self.cluster;
        let now = self.service.clock.now();
        let plausible = 1..=LATEST.min(now + CLOCK_SKEW_MILLIS);
        let time = time.filter(|time| plausible.contains(time)).unwrap_or(now);
        let mut intake = self.service.intake_at(&Caller::OWNER, text.len(), time);
        // The causes can quote the message, so they are not logged.
        read_events(text, |event| intake.offer(event))
            .map_err(|_| Damage::new("it is not JSON events, or has too many"))?;
        let Intake { batch, rejected, newest, .. } = intake;
        let record = batch.into_bytes();
        let (received, mut events) = batch::decode(&record)?;
        let outcomes = store.apply_where(&events, received, |id| layout.holds(id));
        let own = outcomes.iter().zip(&events).filter(|(_, event)| layout.holds(event.user));
        let own: Vec<_> = own.map(|(&outcome, _)| outcome).collect();
        self.service.metrics.count_events(&own, &rejected, newest);

        events.retain(|event| {
            !event.alias.into_iter().chain([event.user]).all(|id| layout.holds(id))
        });
        metrics.relayed_events.inc_by(events.len() as u64);
        let parcels = parcels(layout, &events, received).into_iter();
        self.relays.extend(parcels.filter(|parcel| !layout.holds_partition(parcel.partition)));
        rejected.first().map_or(Ok(()), |it| Err(Damage::new(format!("an event is {}", it.code))))
    }

    fn relay(self) -> Result<(), KafkaError> {
        let Cluster { writer, runtime, .. } = self.cluster;
        let runtime = runtime.get().expect("set before the follower starts");
        let sends = self.relays.iter().map(|parcel| writer.send_parcel(parcel, NO_TICKET));
        runtime.block_on(try_join_all(sends)).map(drop)
    }
}
