//! The one thread that writes the log: append, sync, apply, acknowledge.

use std::io;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender};

use tokio::sync::oneshot;

use super::journal::Shared;
use super::snapshotter::Wake;
use super::{CommitError, State};

/// A group stops growing here, which bounds the buffers of the writer and of recovery.
const GROUP_BYTES: usize = 4 << 20;

pub struct Commit<S: State> {
    pub record: Vec<u8>,
    pub reply: oneshot::Sender<Result<S::Outcome, CommitError>>,
}

/// Runs until every sender is gone and the queue is empty.
pub fn run<S: State>(shared: &Shared<S>, queue: &Receiver<Commit<S>>, snapshotter: &Sender<Wake>) {
    while let Ok(first) = queue.recv() {
        commit(shared, gather(first, queue));
        if shared.claim_snapshot_for_size() {
            // The snapshotter outlives the writer.
            let _ = snapshotter.send(Wake::Snapshot);
        }
    }
}

/// Takes what came in during the last sync.
fn gather<S: State>(first: Commit<S>, queue: &Receiver<Commit<S>>) -> Vec<Commit<S>> {
    let mut bytes = first.record.len();
    let mut group = vec![first];
    while bytes < GROUP_BYTES
        && let Ok(commit) = queue.try_recv()
    {
        bytes += commit.record.len();
        group.push(commit);
    }
    group
}

fn commit<S: State>(shared: &Shared<S>, group: Vec<Commit<S>>) {
    // Held until the group is applied, so a snapshot's position never passes an unapplied record.
    let Ok(mut log) = shared.log.lock() else { return };
    let appended = log.append(group.iter().map(|commit| commit.record.as_slice()));
    count(shared, &appended, group.len() as u64);
    let appended = appended.map_err(|cause| CommitError::Disk(Arc::new(cause)));
    for Commit { record, reply } in group {
        let outcome = appended.clone().and_then(|_| Ok(shared.state.apply(&record)?));
        // A caller that stopped waiting changes nothing: what is logged is applied.
        let _ = reply.send(outcome);
    }
}

fn count<S: State>(shared: &Shared<S>, appended: &io::Result<u64>, records: u64) {
    let mut stats = shared.stats.lock();
    let was_failing = std::mem::replace(&mut stats.log_failing, appended.is_err());
    match appended {
        Ok(bytes) => {
            stats.records += records;
            stats.syncs += 1;
            stats.log_bytes += bytes;
        }
        Err(_) => stats.failed_records += records,
    }
    drop(stats);
    match appended {
        Ok(_) if was_failing => tracing::info!("the log can be written again"),
        Err(cause) if !was_failing => tracing::error!(%cause, "the log cannot be written"),
        _ => {}
    }
}
