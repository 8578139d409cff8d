//! `[kafka]`: the topic that replaces the local log, and this node's place among the others.

use std::collections::BTreeMap;
use std::fmt;

use hyper::http::uri::Authority;
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use toml::Value;

use super::keys::key_list;
use super::{ConfigError, Key, bad_setting};
use crate::domain::time::{SECOND, Span};

const MOST_PARTITIONS: usize = 4096;
/// The client settings that kehai's promises rest on, or that have a setting of their own.
const RESERVED: [&str; 7] = [
    "acks",
    "request.required.acks",
    "auto.offset.reset",
    "enable.auto.commit",
    "transactional.id",
    "bootstrap.servers",
    "metadata.broker.list",
];

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct KafkaConfig {
    /// `host:port`, separated by commas.
    pub brokers: String,
    pub topic: String,
    /// Stated, so that every id's owner is known while Kafka is down, and never moves.
    pub partitions: usize,
    /// The replicas of each shard. With none, there is one shard.
    pub peers: Vec<Vec<String>>,
    /// By default, the shard that lists `node`.
    pub shard: Option<usize>,
    /// This node's address, as `peers` and `trainer` spell it.
    pub node: Option<String>,
    /// The node that retrains, and whose models the others copy.
    pub trainer: Option<String>,
    /// For calls between nodes. The first is sent, and any is accepted.
    #[serde(deserialize_with = "key_list")]
    pub peer_keys: Vec<Key>,
    /// How long a query waits for other nodes.
    pub deadline: Span,
    /// Whether to go on without messages that the topic no longer holds.
    pub accept_gaps: bool,
    pub client: ClientSettings,
}

impl Default for KafkaConfig {
    fn default() -> Self {
        Self {
            brokers: String::new(),
            topic: "kehai".into(),
            partitions: 0,
            peers: Vec::new(),
            shard: None,
            node: None,
            trainer: None,
            peer_keys: Vec::new(),
            deadline: Span(50),
            accept_gaps: false,
            client: ClientSettings::default(),
        }
    }
}

impl KafkaConfig {
    pub fn shards(&self) -> usize {
        self.peers.len().max(1)
    }

    pub fn own_shard(&self) -> usize {
        self.shard.or(self.listed_shard()).unwrap_or(0)
    }

    pub fn is_trainer(&self) -> bool {
        self.trainer.is_some() && self.trainer == self.node
    }

    fn listed_shard(&self) -> Option<usize> {
        let node = self.node.as_ref()?;
        self.peers.iter().position(|replicas| replicas.contains(node))
    }

    pub(super) fn check(&self) -> Result<(), ConfigError> {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '.' | '_' | '-');
        let is_topic = (1..250).contains(&self.topic.len()) && self.topic.chars().all(is_plain);
        require(!self.brokers.is_empty(), "brokers", "name one or more, such as \"kafka:9092\"")?;
        require(is_topic, "topic", "a topic is 1 to 249 letters, digits, dots, - and _")?;
        require(
            (self.shards()..=MOST_PARTITIONS).contains(&self.partitions),
            "partitions",
            "give the topic's number of partitions: at least one a shard, and at most 4096",
        )?;
        require((1..=10 * SECOND).contains(&self.deadline.0), "deadline", "give 1ms to 10s")?;
        for name in RESERVED {
            let key = format!("client.{name}");
            require(!self.client.0.contains_key(name), &key, "kehai sets it; leave it out")?;
        }
        self.check_nodes()
    }

    fn check_nodes(&self) -> Result<(), ConfigError> {
        let peers = self.peers.iter().flatten().map(|address| ("peers", address));
        let others = [("node", &self.node), ("trainer", &self.trainer)];
        let others = others.into_iter().filter_map(|(key, address)| Some((key, address.as_ref()?)));
        for (key, address) in peers.chain(others) {
            let has_port = address.parse().is_ok_and(|it: Authority| it.port().is_some());
            require(has_port && !address.contains('@'), key, "write an address as host:port")?;
        }
        require(!self.peers.iter().any(Vec::is_empty), "peers", "every shard needs a replica")?;
        let (shard, listed) = (self.own_shard(), self.listed_shard());
        require(
            self.shards() == 1 || self.shard.or(listed).is_some(),
            "shard",
            "give this node's shard, or set kafka.node to its address in kafka.peers",
        )?;
        require(shard < self.shards(), "shard", "shards count from 0, one for each list of peers")?;
        let agrees = listed.is_none_or(|listed| listed == shard);
        require(agrees, "shard", "kafka.peers lists this node under another shard")?;
        require(
            self.trainer.is_none() || self.node.is_some(),
            "node",
            "give this node's address, so that it can tell whether it is the trainer",
        )?;
        require(
            !self.peer_keys.is_empty() || (self.peers.is_empty() && self.trainer.is_none()),
            "peer_keys",
            "nodes that call each other need a shared key; set it here or in KEHAI_PEER_KEYS",
        )
    }
}

fn require(holds: bool, key: &str, problem: &str) -> Result<(), ConfigError> {
    if holds { Ok(()) } else { Err(bad_setting(format!("kafka.{key}"), problem)) }
}

/// librdkafka's settings. Their values never appear in a message or a log line.
#[derive(Clone, Default)]
pub struct ClientSettings(pub BTreeMap<String, String>);

impl fmt::Debug for ClientSettings {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_set().entries(self.0.keys()).finish()
    }
}

impl<'de> Deserialize<'de> for ClientSettings {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let (mut settings, value) = (Self::default(), Value::deserialize(input)?);
        if !value.is_table() {
            return Err(D::Error::custom("expected a table of librdkafka's settings"));
        }
        settings.add("", value);
        Ok(settings)
    }
}

impl ClientSettings {
    /// TOML reads an unquoted `sasl.username` as a table within a table.
    fn add(&mut self, name: &str, value: Value) {
        let text = match value {
            Value::Table(table) => {
                return table.into_iter().for_each(|(key, value)| {
                    self.add(format!("{name}.{key}").trim_start_matches('.'), value);
                });
            }
            Value::String(text) => text,
            other => other.to_string(),
        };
        self.0.insert(name.to_owned(), text);
    }
}
