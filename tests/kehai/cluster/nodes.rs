//! A mock broker, and nodes that serve on loopback.

use std::net::TcpListener;
use std::ops::Deref;
use std::thread;
use std::time::{Duration, Instant};

use kehai::http::server;
use kehai::service::background::Background;
use kehai::storage::kafka::{Layout, Probe};
use rdkafka::ClientConfig;
use rdkafka::mocking::MockCluster;
use rdkafka::producer::{DefaultProducerContext, FutureProducer, FutureRecord};
use tokio::runtime::{Builder, Runtime};

use super::SITES;
use crate::support::{NOW, TestApp};

pub const PARTITIONS: usize = 6;
pub const PEER_KEY: &str = "key-between-nodes";

pub struct Kafka(pub MockCluster<'static, DefaultProducerContext>);

pub struct Node {
    background: Option<Background>,
    pub app: TestApp,
    /// Outlives a stop, so that the port stays this node's.
    listener: TcpListener,
}

impl Kafka {
    pub fn start() -> Self {
        let mock = MockCluster::new(1).unwrap();
        mock.create_topic("kehai", PARTITIONS as i32, 1).unwrap();
        Self(mock)
    }

    /// `more` goes under `[kafka]`.
    pub fn toml(&self, more: &str) -> String {
        let brokers = self.0.bootstrap_servers();
        format!(
            "[kafka]\nbrokers = '{brokers}'\npartitions = {PARTITIONS}\nclient.fetch.wait.max.ms = 10\n{more}\n"
        )
    }

    /// A node on its own, not yet started.
    pub fn replica(&self, more: &str) -> Node {
        Node::new(&(self.toml(more) + SITES), listener())
    }

    /// Nodes that know each other, shard by shard, not yet started. The first is the trainer.
    pub fn plan(&self, shards: usize, replicas: usize, more: &str) -> Vec<Node> {
        let listeners: Vec<_> = (0..shards * replicas).map(|_| listener()).collect();
        let names: Vec<_> =
            listeners.iter().map(|it| it.local_addr().unwrap().to_string()).collect();
        let (peers, trainer) = (Vec::from_iter(names.chunks(replicas)), &names[0]);
        let node = |(listener, name)| {
            let place = format!("peers = {peers:?}\nnode = '{name}'\ntrainer = '{trainer}'");
            Node::new(&self.toml(&format!("{place}\npeer_keys = '{PEER_KEY}'\n{more}")), listener)
        };
        listeners.into_iter().zip(&names).map(node).collect()
    }

    /// Ready nodes, with a deadline that a busy machine does not miss.
    pub fn cluster(&self, shards: usize, replicas: usize) -> Vec<Node> {
        start(self.plan(shards, replicas, &format!("deadline = '10s'\n{SITES}")))
    }

    /// Writes as another producer would, with librdkafka's Java partitioner unless told where.
    pub fn produce(&self, messages: &[(&str, Option<i32>, &[u8])]) -> Vec<usize> {
        let producer: FutureProducer = ClientConfig::new()
            .set("bootstrap.servers", self.0.bootstrap_servers())
            .set("partitioner", "murmur2_random")
            .create()
            .unwrap();
        let send = |&(key, partition, bytes): &(&str, _, &[u8])| {
            let record = FutureRecord::to("kehai").key(key).payload(bytes).timestamp(NOW);
            producer.send_result(FutureRecord { partition, ..record }).unwrap()
        };
        let sent = futures_util::future::join_all(messages.iter().map(send));
        let sent = runtime().block_on(sent).into_iter();
        sent.map(|it| it.unwrap().unwrap().partition as usize).collect()
    }
}

impl Node {
    pub fn new(toml: &str, listener: TcpListener) -> Self {
        Self { background: None, app: TestApp::new(toml), listener }
    }

    /// Answers calls, but does not follow the topic.
    pub fn serve(mut self) -> Self {
        self.app.runtime = runtime();
        let (listener, front) = (self.listener.try_clone().unwrap(), self.front.clone());
        self.runtime.spawn(async {
            let listener = tokio::net::TcpListener::from_std(listener).unwrap();
            server::serve(listener, front, std::future::pending()).await;
        });
        self
    }

    pub fn start(self) -> Self {
        let node = self.serve();
        let background = node.runtime.block_on(async { Background::start(node.service.clone()) });
        Self { background: Some(background.unwrap()), ..node }
    }

    /// Its port goes on taking connections and answers none, as a frozen machine's does.
    pub fn freeze(&mut self) {
        self.background = None;
        self.app.runtime = runtime();
    }

    /// Saves, and opens its folder again. It is not yet started.
    pub fn reopen(mut self) -> Self {
        self.freeze();
        Self { app: self.app.restart(), ..self }
    }

    pub fn ready(self) -> Self {
        eventually("a node is ready", || self.get("/readyz").status == 200);
        self
    }

    pub fn status(&self, user: &str) -> String {
        self.get(&format!("/score?user_id={user}")).ok()["status"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    pub fn reaches(&self, series: &str, value: f64) {
        eventually(series, || self.metric(series) == Some(value));
    }
}

impl Deref for Node {
    type Target = TestApp;

    fn deref(&self) -> &TestApp {
        &self.app
    }
}

pub fn start(nodes: Vec<Node>) -> Vec<Node> {
    let started: Vec<_> = nodes.into_iter().map(Node::start).collect();
    started.into_iter().map(Node::ready).collect()
}

/// Waits until each node has applied every message in its partitions. For nodes that started empty.
pub fn settle(nodes: &[Node]) {
    for node in nodes {
        let probe = Probe::new(node.service.catalog().config.kafka.as_ref().unwrap()).unwrap();
        let messages: u64 = probe.ends().unwrap().iter().sum();
        node.reaches("kehai_kafka_messages_total", messages as f64);
    }
}

/// Ids that one of two shards holds.
pub fn ids_of(shard: usize) -> impl Iterator<Item = String> {
    let layout = Layout { partitions: PARTITIONS, shards: 2, shard };
    (0..).map(|n| format!("id{n}")).filter(move |id| layout.holds(id))
}

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < Duration::from_secs(20), "gave up waiting: {what}");
        thread::sleep(Duration::from_millis(10));
    }
}

pub fn listener() -> TcpListener {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    listener
}

fn runtime() -> Runtime {
    Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap()
}
