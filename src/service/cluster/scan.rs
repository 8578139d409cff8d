//! Walking one site's people on every shard, for exports, counts and training. The walks block.

use std::io;
use std::sync::Arc;

use bytes::Bytes;
use foldhash::HashSet;
use futures_util::future::try_join_all;
use tokio::time::Instant;

use super::gather::PATIENT;
use super::peers::Peer;
use super::{Call, Cluster, Unavailable};
use crate::domain::dataset::Dataset;
use crate::domain::stable_hash;
use crate::domain::time::Millis;
use crate::domain::timeline::TimelineReader;
use crate::service::Service;
use crate::service::catalog::ServedSite;
use crate::service::store::{Bookmark, Reach, Sampling, Store};
use crate::storage::Damage;
use crate::storage::bytes::{Cursor, push_text};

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

    /// The share of all ids that this node holds.
    pub fn share_held(&self) -> Result<f64, Unavailable> {
        let Some(cluster) = self.cluster_to_ask() else { return Ok(1.0) };
        let share =
            cluster.layout.own_partitions().count() as f64 / cluster.layout.partitions as f64;
        if cluster.progress.is_ready() { Ok(share) } else { Err(Unavailable) }
    }

    /// A store that answers for some of this node's own ids, wherever their links lead.
    pub fn store_for_own(&self, ids: &[String], at: Millis) -> Result<Arc<Store>, Unavailable> {
        match self.cluster_to_ask().filter(|_| !ids.iter().all(|id| self.holds(id))) {
            Some(cluster) => cluster.gather_all(ids, Reach::At(at)).map(Arc::new),
            None => Ok(self.store.clone()),
        }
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

    fn gather_all(self: &Arc<Self>, ids: &[String], reach: Reach) -> Result<Store, Unavailable> {
        let asked: Vec<_> = ids.iter().map(|id| (id.as_str(), reach)).collect();
        let store = self.block_on(self.gather(&asked, Call::Records, PATIENT))?;
        if ids.iter().any(|id| store.is_unavailable(id)) { Err(Unavailable) } else { Ok(store) }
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

pub fn answer(service: &Service, request: &[u8]) -> Result<Vec<u8>, Damage> {
    let (mut cursor, catalog) = (Cursor::new(request), service.catalog());
    let site = catalog.site(cursor.text()?);
    let site = site.ok_or_else(|| Damage::new("the site is not configured on this node"))?;
    let from = read_bookmark(&mut cursor)?;
    let sampling = if cursor.is_empty() {
        None
    } else {
        let [converters, others] = [cursor.u64()?, cursor.u64()?].map(f64::from_bits);
        Some(Sampling { converters, others })
    };
    let page = service.store.page(&site.reader, sampling, from);
    let (ids, next) =
        page.ok_or_else(|| Damage::new("this node has restarted since the last page"))?;
    let mut reply = Vec::new();
    write_bookmark(&mut reply, next);
    ids.iter().for_each(|id| push_text(&mut reply, id));
    Ok(reply)
}

fn write_request(site: &str, sampling: Option<Sampling>, from: Option<Bookmark>) -> Vec<u8> {
    let mut bytes = Vec::new();
    push_text(&mut bytes, site);
    write_bookmark(&mut bytes, from);
    let shares = sampling.into_iter().flat_map(|it| [it.converters, it.others]);
    bytes.extend(shares.flat_map(f64::to_le_bytes));
    bytes
}

fn read_page(reply: &[u8]) -> Result<(Vec<String>, Option<Bookmark>), Damage> {
    let (mut cursor, mut ids) = (Cursor::new(reply), Vec::new());
    let next = read_bookmark(&mut cursor)?;
    while !cursor.is_empty() {
        ids.push(cursor.text()?.to_owned());
    }
    Ok((ids, next))
}

/// No page but the first starts at shard 0, so that stands for none.
fn write_bookmark(bytes: &mut Vec<u8>, bookmark: Option<Bookmark>) {
    let Bookmark { seed, shard } = bookmark.unwrap_or(Bookmark { seed: 0, shard: 0 });
    bytes.extend(seed.to_le_bytes());
    bytes.extend(shard.to_le_bytes());
}

fn read_bookmark(cursor: &mut Cursor<'_>) -> Result<Option<Bookmark>, Damage> {
    let bookmark = Bookmark { seed: cursor.u64()?, shard: cursor.u32()? };
    Ok(Some(bookmark).filter(|it| it.shard > 0))
}
