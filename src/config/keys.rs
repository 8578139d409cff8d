//! Access keys. They never appear in a message or a log line.

use std::fmt;

use serde::de::Error;
use serde::{Deserialize, Deserializer};
use toml::Value;

/// Each role takes a list, so that keys can be rotated.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Keys {
    #[serde(deserialize_with = "key_list")]
    pub ingest: Vec<Key>,
    #[serde(deserialize_with = "key_list")]
    pub score: Vec<Key>,
    #[serde(deserialize_with = "key_list")]
    pub admin: Vec<Key>,
}

impl Keys {
    pub(super) fn iter(&self) -> impl Iterator<Item = &Key> {
        self.ingest.iter().chain(&self.score).chain(&self.admin)
    }
}

#[derive(Clone, PartialEq, Eq)]
pub struct Key(String);

impl Key {
    pub fn secret(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Key {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("Key(…)")
    }
}

/// Written out because serde's own errors quote the value.
pub(super) fn key_list<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<Key>, D::Error> {
    let values = match Value::deserialize(input)? {
        Value::Array(values) => values,
        value => vec![value],
    };
    let key = |value| match value {
        Value::String(text) if !text.is_empty() && text.bytes().all(|b| b.is_ascii_graphic()) => {
            Ok(Key(text))
        }
        _ => Err(D::Error::custom("a key is a quoted string of printable ASCII, with no spaces")),
    };
    values.into_iter().map(key).collect()
}
