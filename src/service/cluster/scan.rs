//! Walking one site's people on every shard, for exports and training. The walks block.

use std::io;
use std::sync::Arc;

use bytes::Bytes;
use foldhash::HashSet;
use futures_util::future::try_join_all;
use tokio::time::Instant;

use super::gather::PATIENT;
use super::listing::{read_page, write_request};
use super::peers::Peer;
use super::{Call, Cluster, Unavailable};
use crate::domain::dataset::Dataset;
use crate::domain::stable_hash;
use crate::domain::time::Millis;
use crate::domain::timeline::TimelineReader;
use crate::service::Service;
use crate::service::catalog::ServedSite;
use crate::service::store::{Bookmark, Reach, Sampling, Store};

/// Bounds the records that are held at once.
const GROUP_IDS: usize = 256;

impl From<Unavailable> for io::Error {
    fn from(cause: Unavailable) -> Self {
        Self::other(cause)
    }
}

impl Service {
    /// Fails if a scan that started now could not finish.
    pub async fn check_shards(&self) -> Result<(), Unavailable> {
        let Some(cluster) = self.cluster_to_ask() else { return Ok(()) };
        let others = (0..cluster.layout.shards).filter(|&shard| !cluster.reads_own(shard));
        let deadline = Instant::now() + PATIENT;
        let ask = |shard| cluster.peers.ask(shard, Call::Records, Bytes::new(), deadline);
        try_join_all(others.map(ask)).await.map(drop)
    }

    /// Visits every id on the site in groups, each with a store that answers for it at `at`.
    pub fn scan(
        &self,
        site: &ServedSite,
        at: Millis,
        mut visit: impl FnMut(&Store, &[String]) -> io::Result<()>,
    ) -> io::Result<()> {
        match self.cluster_to_ask() {
            Some(cluster) => cluster.scan(&site.reader, None, Reach::At(at), visit),
            None => self.store.ids(Some(site.id)).try_for_each(|ids| visit(&self.store, &ids)),
        }
    }

    /// [`Store::dataset`] over every shard.
    pub fn dataset(
        &self,
        reader: TimelineReader,
        sampling: Sampling,
    ) -> Result<Dataset, Unavailable> {
        let Some(cluster) = self.cluster_to_ask() else {
            return Ok(self.store.dataset(reader, sampling));
        };
        let (hold, mut people) = (reader.names.hold(), Vec::new());
        cluster.scan(&reader, Some(sampling), Reach::Whole, |store, ids| {
            // An excerpt also has parts of people who were only come upon.
            let asked: HashSet<_> = ids.iter().map(|id| stable_hash(&[id])).collect();
            let found = store.people(&reader, sampling).into_iter();
            people.extend(found.filter(|person| asked.contains(&person.key)));
            Ok::<_, Unavailable>(())
        })?;
        Ok(Dataset::new(reader, hold, people))
    }
}

impl Cluster {
    fn reads_own(&self, shard: usize) -> bool {
        shard == self.layout.shard && self.progress.is_ready()
    }

    fn scan<E: From<Unavailable>>(
        self: &Arc<Self>,
        reader: &TimelineReader,
        sampling: Option<Sampling>,
        reach: Reach,
        mut visit: impl FnMut(&Store, &[String]) -> Result<(), E>,
    ) -> Result<(), E> {
        for shard in 0..self.layout.shards {
            let (is_own, mut replica, mut from) = (self.reads_own(shard), None, None);
            loop {
                let (ids, next) = if is_own {
                    self.store.page(reader, sampling, from).ok_or(Unavailable)?
                } else {
                    let body = write_request(&reader.site.name, sampling, from);
                    self.block_on(self.ask_for_page(shard, &mut replica, body.into()))??
                };
                for ids in ids.chunks(GROUP_IDS) {
                    visit(&self.gather_all(ids, reach)?, ids)?;
                }
                from = next;
                if from.is_none() {
                    break;
                }
            }
        }
        Ok(())
    }

    /// Later pages must come from the `replica` that gave the first.
    async fn ask_for_page(
        &self,
        shard: usize,
        replica: &mut Option<Arc<Peer>>,
        body: Bytes,
    ) -> Result<(Vec<String>, Option<Bookmark>), Unavailable> {
        let deadline = Instant::now() + PATIENT;
        let reply = if let Some(peer) = replica {
            peer.call(Call::Ids, body, deadline).await.or(Err(Unavailable))?
        } else {
            let (peer, reply) = self.peers.ask(shard, Call::Ids, body, deadline).await?;
            *replica = Some(peer);
            reply
        };
        read_page(&reply).or(Err(Unavailable))
    }
}
