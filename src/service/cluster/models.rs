//! Copying the trainer's models. Each other node says which versions it serves, and is sent those
//! that differ. So what is published or rolled back on the trainer reaches every node.

use std::collections::BTreeSet;
use std::sync::Arc;

use tokio::time::Instant;

use super::gather::PATIENT;
use super::peers::Failure;
use super::{Call, Cluster};
use crate::model::Model;
use crate::service::Service;
use crate::storage::Damage;
use crate::storage::bytes::{Cursor, push_text};

impl Service {
    /// In a cluster only the trainer does, and it waits until it can read every shard.
    pub(in crate::service) fn may_retrain(&self) -> bool {
        self.cluster().is_none_or(|cluster| {
            cluster.config.is_trainer()
                && cluster.progress.is_ready()
                && matches!(cluster.block_on(self.check_shards()), Ok(Ok(())))
        })
    }
}

/// The job of every node but the trainer.
pub fn copier(cluster: Arc<Cluster>) -> impl FnMut(&Service) + Send {
    let mut was_failing = false;
    move |service| {
        let copied = copy(&cluster, service);
        if let Err(cause) = &copied {
            cluster.metrics.model_copy_failures.inc();
            if !was_failing {
                tracing::warn!(cause, "the trainer's models cannot be copied; this node's stay");
            }
        }
        was_failing = copied.is_err();
    }
}

fn copy(cluster: &Cluster, service: &Service) -> Result<(), Failure> {
    let Some(trainer) = &cluster.peers.trainer else { return Ok(()) };
    let mut known = Vec::new();
    for (model, goal) in serving(service) {
        [&model.version, &goal].into_iter().for_each(|text| push_text(&mut known, text));
    }
    let call = trainer.call(Call::Models, known.into(), Instant::now() + PATIENT);
    let reply = cluster.block_on(call)??;
    let mut cursor = Cursor::new(&reply);
    while !cursor.is_empty() {
        let (goal, length) = (cursor.text()?, cursor.u32()? as usize);
        service.models.publish(&Model::from_bytes(cursor.take(length)?)?, goal)?;
    }
    if !reply.is_empty() {
        service.reload_models();
    }
    Ok(())
}

/// What does not fit goes in the reply to the next call.
pub fn answer(service: &Service, known: &[u8]) -> Result<Vec<u8>, Damage> {
    const ENOUGH_BYTES: usize = 16 << 20;
    let (mut cursor, mut known, mut reply) = (Cursor::new(known), BTreeSet::new(), Vec::new());
    while !cursor.is_empty() {
        known.insert((cursor.text()?, cursor.text()?));
    }
    for (model, goal) in serving(service) {
        if reply.len() < ENOUGH_BYTES && !known.contains(&(&model.version, &goal)) {
            let bytes = model.to_bytes();
            push_text(&mut reply, &goal);
            reply.extend((bytes.len() as u32).to_le_bytes());
            reply.extend(bytes);
        }
    }
    Ok(reply)
}

/// Each goal's name, with the model that answers for it.
fn serving(service: &Service) -> Vec<(Arc<Model>, String)> {
    let serving = service.watcher.lock().serving();
    let goals = serving.iter().flat_map(|it| it.goals.iter().map(|&goal| (&it.model, goal)));
    goals.map(|(model, goal)| (model.clone(), model.goals[goal].name.clone())).collect()
}
