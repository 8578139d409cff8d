//! What one node can ask of another, and the answering side. `docs/formats/topic.md` has the bodies.

use std::sync::Arc;
use std::time::Duration;

use subtle::ConstantTimeEq;

use super::{Cluster, Unavailable, listing, models};
use crate::config::KafkaConfig;
use crate::domain::stable_digest;
use crate::service::Service;
use crate::storage::Damage;
use crate::storage::bytes::Cursor;

pub const SHARD_HEADER: &str = "kehai-shard";
pub(super) const REPLY_BYTES: usize = 256 << 20;
const CATCH_UP_WAIT: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Call {
    Records,
    /// [`Self::Records`], with everything that Kafka had acknowledged when the call came.
    FreshRecords,
    Ids,
    Models,
}

impl Call {
    pub const ALL: [Self; 4] = [Self::Records, Self::FreshRecords, Self::Ids, Self::Models];

    pub fn path(self) -> &'static str {
        match self {
            Self::Records => "/peer/v1/records",
            Self::FreshRecords => "/peer/v1/fresh-records",
            Self::Ids => "/peer/v1/ids",
            Self::Models => "/peer/v1/models",
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum CallError {
    #[error("this route is for the cluster's own nodes, and needs one of kafka.peer_keys")]
    NoPeer,
    #[error("this node is {0}; give every node the same topic, partitions and peers")]
    OtherShard(String),
    #[error("this node is not ready: {0}")]
    NotReady(String),
    #[error("the call cannot be answered: {0}")]
    Malformed(#[from] Damage),
}

pub(super) fn shard_label(config: &KafkaConfig, shard: usize) -> String {
    let KafkaConfig { topic, partitions, .. } = config;
    format!("shard {shard} of {} over {partitions} partitions of {topic}", config.shards())
}

impl Cluster {
    /// A node that is behind, or is not the shard that its caller takes it for, would say that it
    /// does not know users who exist. It refuses instead.
    pub async fn admit(
        self: &Arc<Self>,
        call: Call,
        key: Option<&str>,
        shard: Option<&[u8]>,
    ) -> Result<(), CallError> {
        let given = stable_digest(&[key.ok_or(CallError::NoPeer)?]);
        let mut known = self.config.peer_keys.iter().map(|key| stable_digest(&[key.secret()]));
        if !known.any(|known| known.ct_eq(&given).into()) {
            return Err(CallError::NoPeer);
        }
        if call == Call::Models {
            return Ok(());
        }
        let own = shard_label(&self.config, self.layout.shard);
        if shard != Some(own.as_bytes()) {
            return Err(CallError::OtherShard(own));
        }
        self.readiness().map_err(CallError::NotReady)?;
        if call == Call::FreshRecords && self.catch_up().await.is_err() {
            return Err(CallError::NotReady("it cannot read to the end of the topic".into()));
        }
        Ok(())
    }

    /// The reply to a call that was admitted.
    pub fn answer(&self, service: &Service, call: Call, body: &[u8]) -> Result<Vec<u8>, CallError> {
        Ok(match call {
            Call::Records | Call::FreshRecords => self.records(body)?,
            Call::Ids => listing::answer(service, body)?,
            Call::Models => models::answer(service, body)?,
        })
    }

    /// Waits until this node has read all that the topic holds now.
    pub(super) async fn catch_up(self: &Arc<Self>) -> Result<(), Unavailable> {
        let cluster = self.clone();
        let ends = tokio::task::spawn_blocking(move || cluster.probe.ends()).await;
        let ends = ends.ok().and_then(Result::ok).ok_or(Unavailable)?;
        tokio::time::timeout(CATCH_UP_WAIT, self.progress.reach(&ends)).await.or(Err(Unavailable))
    }

    fn records(&self, ids: &[u8]) -> Result<Vec<u8>, Damage> {
        let (mut ids, mut reply) = (Cursor::new(ids), Vec::new());
        while !ids.is_empty() {
            self.store.write_portable(ids.text()?, &mut reply);
            if reply.len() > REPLY_BYTES {
                return Err(Damage::new("the records are too large for one reply"));
            }
        }
        Ok(reply)
    }
}
