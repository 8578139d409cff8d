//! Fetching the records behind some ids from the shards that own them.
//!
//! It goes in rounds, since only an id's record says which ids it is linked to. An id with no
//! links takes one round. Each round makes one call to each shard, all at once.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use tokio::time::Instant;

use super::calls::REPLY_BYTES;
use super::{Call, Cluster, Unavailable};
use crate::domain::limits::LINKED_IDS_READ;
use crate::service::store::{Gathering, Reach, Store};
use crate::storage::bytes::push_text;

/// Bounds a call's size, and the time for which a batch holds a request thread.
const GROUP_IDS: usize = 256;
/// A batch gets one more deadline for each this many ids.
const IDS_PER_DEADLINE: usize = 32;
/// For the work that no bidder is waiting for.
pub(super) const PATIENT: Duration = Duration::from_secs(10);

/// One request's calls.
struct Rounds<'a> {
    cluster: &'a Cluster,
    call: Call,
    gathering: Gathering<'a>,
    reads_own_store: bool,
    /// By shard. One that has failed is not waited for again.
    has_failed: Vec<bool>,
}

impl Cluster {
    /// An excerpt that holds the person behind each id, or knows that id to be unavailable.
    pub(super) async fn gather(
        self: &Arc<Self>,
        ids: &[(&str, Reach)],
        call: Call,
        wait: Duration,
    ) -> Store {
        let reads_own_store = self.progress.is_ready()
            && (call != Call::FreshRecords || self.catch_up().await.is_ok());
        let mut rounds = Rounds {
            cluster: self,
            call,
            gathering: self.store.gathering(),
            reads_own_store,
            has_failed: vec![false; self.layout.shards],
        };
        for group in ids.chunks(GROUP_IDS) {
            let deadline = Instant::now() + wait * group.len().div_ceil(IDS_PER_DEADLINE) as u32;
            // Doubles, for the rare person whose newest aliases all belong to others.
            let (mut open, mut most) = (group.to_vec(), LINKED_IDS_READ);
            while !open.is_empty() {
                let wanted = rounds.plan(&mut open, most);
                rounds.fetch(wanted, deadline).await;
                most = most.saturating_mul(2);
            }
        }
        rounds.gathering.finish()
    }

    /// Blocks, and fails unless every id is answered for.
    pub(super) fn gather_all(
        self: &Arc<Self>,
        ids: &[String],
        reach: Reach,
    ) -> Result<Store, Unavailable> {
        let asked: Vec<_> = ids.iter().map(|id| (id.as_str(), reach)).collect();
        let store = self.block_on(self.gather(&asked, Call::Records, PATIENT))?;
        if ids.iter().any(|id| store.is_unavailable(id)) { Err(Unavailable) } else { Ok(store) }
    }
}

impl Rounds<'_> {
    /// The ids to fetch from each shard. Removes from `open` those that are whole, or never will be.
    fn plan(&mut self, open: &mut Vec<(&str, Reach)>, most: usize) -> Vec<Vec<String>> {
        let (layout, is_full) = (self.cluster.layout, self.gathering.bytes() > REPLY_BYTES);
        let mut wanted = vec![Vec::new(); layout.shards];
        open.retain(|&(id, reach)| {
            let needs = self.gathering.needs(id, reach, most);
            if needs.iter().any(|id| is_full || self.has_failed[layout.shard_of(id)]) {
                self.gathering.give_up(id);
                return false;
            }
            let is_open = !needs.is_empty();
            needs.into_iter().for_each(|id| wanted[layout.shard_of(&id)].push(id));
            is_open
        });
        for ids in &mut wanted {
            ids.sort_unstable();
            ids.dedup();
        }
        wanted
    }

    async fn fetch(&mut self, mut wanted: Vec<Vec<String>>, deadline: Instant) {
        let (Cluster { layout, peers, .. }, call) = (self.cluster, self.call);
        if self.reads_own_store {
            wanted[layout.shard].drain(..).for_each(|id| self.gathering.add_own(&id));
        }
        let mut calls = Vec::new();
        for (shard, ids) in wanted.iter().enumerate().filter(|(_, ids)| !ids.is_empty()) {
            let mut body = Vec::new();
            ids.iter().for_each(|id| push_text(&mut body, id));
            calls.push(async move { (shard, peers.ask(shard, call, body.into(), deadline).await) });
        }
        for (shard, reply) in join_all(calls).await {
            let added = reply.map(|(_, bytes)| self.gathering.add_portable(&wanted[shard], &bytes));
            if let Ok(Err(cause)) = &added {
                tracing::error!(shard, %cause, "a node's records cannot be read");
            }
            self.has_failed[shard] |= !matches!(added, Ok(Ok(())));
        }
    }
}
