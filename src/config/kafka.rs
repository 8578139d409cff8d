//! `[kafka]`: the topic that replaces the local log, and this node's place among the others.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::Error;
use serde::{Deserialize, Deserializer};
use toml::Value;

use super::keys::{Key, key_list};
use crate::domain::time::Span;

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

    pub(super) fn listed_shard(&self) -> Option<usize> {
        let node = self.node.as_ref()?;
        self.peers.iter().position(|replicas| replicas.contains(node))
    }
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
