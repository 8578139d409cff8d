//! How librdkafka's clients are set up.

use rdkafka::config::{FromClientConfigAndContext, RDKafkaLogLevel};
use rdkafka::consumer::ConsumerContext;
use rdkafka::error::KafkaError as Cause;
use rdkafka::{ClientConfig, ClientContext};

use super::KafkaError;
use crate::config::KafkaConfig;

const SHARED_DEFAULTS: [(&str, &str); 4] = [
    ("client.id", "kehai"),
    // A topic that the broker made up would have the wrong partitions and replicas.
    ("allow.auto.create.topics", "false"),
    ("reconnect.backoff.max.ms", "1000"),
    ("socket.keepalive.enable", "true"),
];

/// The user's settings go over `defaults`. Those that must not change are refused when the
/// configuration is read.
pub(super) fn create<C: FromClientConfigAndContext<Logged>>(
    config: &KafkaConfig,
    defaults: &[(&str, &str)],
) -> Result<C, KafkaError> {
    let mut settings = ClientConfig::new();
    settings.set("bootstrap.servers", &config.brokers).set_log_level(RDKafkaLogLevel::Debug);
    let given = config.client.0.iter().map(|(name, value)| (name.as_str(), value.as_str()));
    for (name, value) in SHARED_DEFAULTS.iter().chain(defaults).copied().chain(given) {
        settings.set(name, value);
    }
    settings.create_with_context(Logged).map_err(|cause| {
        KafkaError::Setting(match cause {
            // Its own message quotes the value, which may be a password under a misspelt name.
            Cause::ClientConfig(_, _, name, _) => {
                format!("librdkafka does not know {name}, or does not take its value")
            }
            cause => cause.to_string(),
        })
    })
}

/// Sends librdkafka's messages to kehai's log.
#[derive(Clone)]
pub(super) struct Logged;

impl ClientContext for Logged {
    fn log(&self, level: RDKafkaLogLevel, facility: &str, text: &str) {
        // Producers and consumers get the same settings, and each remarks on the other's.
        if level as i32 <= RDKafkaLogLevel::Warning as i32 && facility != "CONFWARN" {
            tracing::warn!(facility, "librdkafka: {text}");
        } else {
            tracing::debug!(facility, "librdkafka: {text}");
        }
    }

    /// These repeat many times a second while a broker is down, and are logged above too.
    fn error(&self, cause: Cause, reason: &str) {
        tracing::debug!(%cause, "librdkafka: {reason}");
    }
}

impl ConsumerContext for Logged {}
