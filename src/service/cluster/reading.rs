//! Which store to read. A single node and a ready replica read their own; any other node reads
//! an excerpt that it gathers for the request.

use std::sync::Arc;

use super::gather::PATIENT;
use super::{Call, Cluster, Unavailable};
use crate::domain::time::Millis;
use crate::service::Service;
use crate::service::journal::Journal;
use crate::service::store::{Reach, Store};

impl Service {
    pub fn cluster(&self) -> Option<&Arc<Cluster>> {
        match &self.journal {
            Journal::Local(_) => None,
            Journal::Kafka(cluster) => Some(cluster),
        }
    }

    /// Whether this node's own store answers for every id.
    pub fn holds_everyone(&self) -> bool {
        self.cluster_to_ask().is_none()
    }

    /// Whether this node's own store answers for `id`.
    pub fn holds(&self, id: &str) -> bool {
        self.cluster_to_ask().is_none_or(|cluster| {
            cluster.progress.is_ready() && cluster.layout.holds(id) && !self.store.has_links(id)
        })
    }

    /// A store that answers for each id at its time, if only to say that it is unavailable.
    pub async fn store_for(&self, ids: &[(&str, Millis)]) -> Arc<Store> {
        let lacks_some = |_: &_| !ids.iter().all(|(id, _)| self.holds(id));
        let Some(cluster) = self.cluster_to_ask().filter(lacks_some) else {
            return self.store.clone();
        };
        let ids: Vec<_> = ids.iter().map(|&(id, at)| (id, Reach::At(at))).collect();
        Arc::new(cluster.gather(&ids, Call::Records, cluster.config.deadline.duration()).await)
    }

    /// A store with every id that is linked to `id`, by links acknowledged on any node until now.
    pub async fn store_to_erase(&self, id: &str) -> Result<Arc<Store>, Unavailable> {
        let Some(cluster) = self.cluster() else { return Ok(self.store.clone()) };
        let store = cluster.gather(&[(id, Reach::Whole)], Call::FreshRecords, PATIENT).await;
        if store.is_unavailable(id) { Err(Unavailable) } else { Ok(Arc::new(store)) }
    }

    /// The share of all ids that this node holds.
    pub(in crate::service) fn share_held(&self) -> Result<f64, Unavailable> {
        let Some(cluster) = self.cluster_to_ask() else { return Ok(1.0) };
        let share =
            cluster.layout.own_partitions().count() as f64 / cluster.layout.partitions as f64;
        if cluster.progress.is_ready() { Ok(share) } else { Err(Unavailable) }
    }

    /// A store that answers for some of this node's own ids, wherever their links lead.
    pub(in crate::service) fn store_for_own(
        &self,
        ids: &[String],
        at: Millis,
    ) -> Result<Arc<Store>, Unavailable> {
        match self.cluster_to_ask().filter(|_| !ids.iter().all(|id| self.holds(id))) {
            Some(cluster) => cluster.gather_all(ids, Reach::At(at)).map(Arc::new),
            None => Ok(self.store.clone()),
        }
    }

    pub(super) fn cluster_to_ask(&self) -> Option<&Arc<Cluster>> {
        self.cluster().filter(|it| it.layout.shards > 1 || !it.progress.is_ready())
    }
}
