//! Calling other nodes: a shard's replicas in turn, until one answers or time is up.

use std::error::Error;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Duration;

use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use http_body_util::{BodyExt, Full, Limited};
use hyper::Request;
use hyper::header::AUTHORIZATION;
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio::time::{Instant, timeout_at};

use super::Unavailable;
use super::calls::{Call, REPLY_BYTES, SHARD_HEADER, shard_label};
use super::metrics::{CallMetrics, ClusterMetrics};
use crate::config::KafkaConfig;

/// How long a replica that failed or was slow is asked last.
const SUSPECT_FOR: Duration = Duration::from_secs(1);
/// How long a call goes on past its deadline. Dropping it sooner would close its connection, and
/// with a slow name server no connection would ever be made.
const GRACE: Duration = Duration::from_secs(2);
/// Bounds the connections to a node that has stopped answering.
const CALLS_PER_PEER: usize = 512;

pub type Failure = Box<dyn Error + Send + Sync>;

pub struct Peers {
    /// Each shard's replicas, without this node.
    shards: Vec<Vec<Arc<Peer>>>,
    pub trainer: Option<Arc<Peer>>,
    turn: AtomicUsize,
}

pub struct Peer {
    address: String,
    authorization: String,
    /// What this node takes the peer to hold.
    shard: String,
    client: Client<HttpConnector, Full<Bytes>>,
    slots: Semaphore,
    suspect_until: Mutex<Instant>,
    is_failing: AtomicBool,
    metrics: CallMetrics,
}

impl Peers {
    pub fn new(config: &KafkaConfig, metrics: &ClusterMetrics) -> Self {
        let mut connector = HttpConnector::new();
        connector.set_nodelay(true);
        let client = Client::builder(TokioExecutor::new())
            .pool_timer(TokioTimer::new())
            .pool_idle_timeout(Duration::from_secs(60))
            .build(connector);
        let key = config.peer_keys.first().map_or("", |key| key.secret());
        let peer = |address: &String, shard| {
            Arc::new(Peer {
                address: address.clone(),
                authorization: format!("Bearer {key}"),
                shard: shard_label(config, shard),
                client: client.clone(),
                slots: Semaphore::new(CALLS_PER_PEER),
                suspect_until: Mutex::new(Instant::now()),
                is_failing: AtomicBool::new(false),
                metrics: metrics.calls.clone(),
            })
        };
        let replicas = |shard| {
            let addresses = config.peers.get(shard).into_iter().flatten();
            let others = addresses.filter(|&address| Some(address) != config.node.as_ref());
            others.map(|address| peer(address, shard)).collect()
        };
        Self {
            shards: (0..config.shards()).map(replicas).collect(),
            trainer: config.trainer.as_ref().map(|address| peer(address, 0)),
            turn: AtomicUsize::new(0),
        }
    }

    /// The first answer, and who gave it. The next replica is asked as soon as one fails, or has
    /// used a quarter of the time; a slow one can still win.
    pub async fn ask(
        &self,
        shard: usize,
        call: Call,
        body: Bytes,
        deadline: Instant,
    ) -> Result<(Arc<Peer>, Bytes), Unavailable> {
        let patience = deadline.saturating_duration_since(Instant::now()) / 4;
        let (mut waiting, mut attempts) = (self.in_order(shard), FuturesUnordered::new());
        while Instant::now() < deadline {
            let asked = waiting.next();
            attempts.extend(asked.cloned().map(|peer| {
                let body = body.clone();
                tokio::spawn(async move {
                    let reply = peer.call(call, body, deadline + GRACE).await;
                    reply.map(|reply| (peer, reply))
                })
            }));
            let until = if waiting.len() > 0 { Instant::now() + patience } else { deadline };
            match timeout_at(until.min(deadline), attempts.next()).await {
                Ok(Some(Ok(Ok(answer)))) => return Ok(answer),
                Ok(Some(_)) => {}
                Ok(None) => break,
                Err(_) => asked.into_iter().for_each(|peer| peer.suspect()),
            }
        }
        Err(Unavailable)
    }

    /// Round robin, with the suspects last.
    fn in_order(&self, shard: usize) -> std::vec::IntoIter<&Arc<Peer>> {
        let (mut replicas, now) = (Vec::from_iter(&self.shards[shard]), Instant::now());
        let first = self.turn.fetch_add(1, Relaxed) % replicas.len().max(1);
        replicas.rotate_left(first);
        replicas.sort_by_cached_key(|peer| *peer.suspect_until.lock() > now);
        replicas.into_iter()
    }
}

impl Peer {
    pub async fn call(&self, call: Call, body: Bytes, deadline: Instant) -> Result<Bytes, Failure> {
        let (began, peer) = (Instant::now(), &self.address);
        let reply = timeout_at(deadline, self.exchange(call, body)).await;
        let reply = reply.unwrap_or_else(|late| Err(late.into()));
        let was_failing = self.is_failing.swap(reply.is_err(), Relaxed);
        match &reply {
            Ok(_) => {
                self.metrics.ok.inc();
                self.metrics.seconds.observe(began.elapsed().as_secs_f64());
                if was_failing {
                    tracing::info!(peer, "a node answers again");
                }
            }
            Err(cause) => {
                self.metrics.failed.inc();
                self.suspect();
                if !was_failing {
                    tracing::warn!(peer, cause, "a call to a node failed");
                }
            }
        }
        reply
    }

    async fn exchange(&self, call: Call, body: Bytes) -> Result<Bytes, Failure> {
        let _slot = self.slots.try_acquire().map_err(|_| "too many calls to it are waiting")?;
        let request = Request::post(format!("http://{}{}", self.address, call.path()))
            .header(AUTHORIZATION, &self.authorization)
            .header(SHARD_HEADER, &self.shard)
            .body(Full::new(body))?;
        let (head, body) = self.client.request(request).await?.into_parts();
        let body = Limited::new(body, REPLY_BYTES).collect().await?.to_bytes();
        if head.status.is_success() {
            return Ok(body);
        }
        let said = String::from_utf8_lossy(&body[..body.len().min(500)]);
        Err(format!("it answered {}: {said}", head.status).into())
    }

    fn suspect(&self) {
        *self.suspect_until.lock() = Instant::now() + SUSPECT_FOR;
    }
}
