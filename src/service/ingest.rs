//! Taking events in: admit, log, apply, and only then acknowledge.

use std::sync::Arc;

use bytesize::ByteSize;
use serde::Serialize;
use utoipa::ToSchema;

use super::Service;
use super::access::Caller;
use super::catalog::Catalog;
use super::store::{Applied, Store};
use crate::domain::admit::{Arrival, admit};
use crate::domain::event::{Event, RawEvent, Reason, Rejection, What};
use crate::domain::limits::NAMES_PER_SITE;
use crate::domain::time::Millis;
use crate::storage::CommitError;
use crate::storage::batch::Batch;

/// One request's events on their way to the log.
pub struct Intake {
    catalog: Arc<Catalog>,
    key_site: Option<Arc<str>>,
    received: Millis,
    pub(super) batch: Batch,
    pub(super) rejected: Vec<Rejected>,
    pub(super) newest: Millis,
}

#[derive(Debug, Default, Serialize, ToSchema)]
pub struct Receipt {
    pub accepted: usize,
    /// Repeats, and events of erased users. Neither changes anything.
    pub duplicates: usize,
    pub rejected: Vec<Rejected>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Rejected {
    /// The event's place in the request, from 0.
    pub index: usize,
    pub code: &'static str,
    pub reason: String,
}

#[derive(Debug, thiserror::Error)]
pub enum IngestError {
    #[error(
        "the store has reached max_memory ({0}) and evicts nothing; raise store.max_memory or \
         shorten retention, then send these events again"
    )]
    MemoryFull(ByteSize),
    #[error(transparent)]
    Log(#[from] CommitError),
}

impl Intake {
    /// The time of receipt.
    pub fn received(&self) -> Millis {
        self.received
    }

    /// The size of the record so far.
    pub fn bytes(&self) -> usize {
        self.batch.bytes()
    }

    /// Takes the request's next event, or notes why it cannot be taken.
    pub fn offer(&mut self, raw: Result<&RawEvent<'_>, &Rejection>) {
        let taken = raw.map_err(Rejection::clone).and_then(|raw| self.take(raw));
        if let Err(Rejection { reason, message }) = taken {
            let index = self.batch.len() + self.rejected.len();
            self.rejected.push(Rejected { index, code: reason.label(), reason: message });
        }
    }

    fn take(&mut self, raw: &RawEvent<'_>) -> Result<(), Rejection> {
        let arrival = Arrival { received: Some(self.received), key_site: self.key_site.as_deref() };
        let event = admit(raw, &self.catalog.config.sites, arrival)?;
        check_room(&self.catalog, &event)?;
        self.newest = self.newest.max(event.time);
        self.batch.push(&event);
        Ok(())
    }
}

/// A new name is refused before the log, because a logged event must be applied.
fn check_room(catalog: &Catalog, event: &Event<'_>) -> Result<(), Rejection> {
    let Some(site) = catalog.site(event.site) else { return Ok(()) };
    let names = &site.reader.names;
    let (kind, table, name) = match &event.what {
        What::View { topic: Some(topic), .. } if names.topics.count() >= NAMES_PER_SITE => {
            ("topics", &names.topics, *topic)
        }
        What::View { page, .. } => ("pages", &names.pages, &**page),
        What::Action { name } => ("actions", &names.actions, &**name),
        What::Conversion { goal, .. } => ("goals", &names.goals, *goal),
        What::Link | What::Erasure => return Ok(()),
    };
    if table.count() < NAMES_PER_SITE || table.find(name).is_some() {
        return Ok(());
    }
    let message =
        format!("the site has {NAMES_PER_SITE} distinct {kind}; keep ids and tokens out of them");
    Err(Rejection::new(Reason::TooManyNames, message))
}

impl Service {
    /// `body_bytes` only sizes the buffer.
    pub fn intake(&self, caller: &Caller, body_bytes: usize) -> Intake {
        self.intake_at(caller, body_bytes, self.clock.now())
    }

    pub(super) fn intake_at(&self, caller: &Caller, body_bytes: usize, received: Millis) -> Intake {
        Intake {
            catalog: self.catalog.load_full(),
            key_site: caller.site.clone(),
            received,
            batch: Batch::new(Some(received), body_bytes),
            rejected: Vec::new(),
            newest: 0,
        }
    }

    pub fn check_memory(&self) -> Result<(), IngestError> {
        if self.store.bytes() < self.max_memory {
            return Ok(());
        }
        Err(IngestError::MemoryFull(ByteSize(self.max_memory as u64)))
    }

    /// When this returns a receipt, its events are durable and the next score reflects them.
    pub async fn commit(&self, intake: Intake) -> Result<Receipt, IngestError> {
        let Intake { batch, rejected, newest, .. } = intake;
        self.check_memory()?;
        let outcomes = if batch.is_empty() {
            Vec::new()
        } else {
            self.journal.commit(batch.into_bytes()).await?
        };
        self.metrics.count_events(&outcomes, &rejected, newest);
        let accepted = outcomes.iter().filter(|&&outcome| outcome == Applied::New).count();
        Ok(Receipt { accepted, duplicates: outcomes.len() - accepted, rejected })
    }

    /// The record that erases the person behind `id`, as far as the caller reaches.
    pub fn erasure(&self, store: &Store, id: &str, caller: &Caller) -> Batch {
        store.erasure_of(id, caller.site.as_deref(), self.clock.now())
    }

    /// Goes on when memory is full, since it frees some.
    pub async fn erase(&self, erasure: Batch) -> Result<(), IngestError> {
        self.journal.commit(erasure.into_bytes()).await?;
        self.metrics.erasures.inc();
        Ok(())
    }
}
