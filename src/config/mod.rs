//! The configuration: defaults, then the file, then `KEHAI_*` variables. Flags are the CLI's job.

mod checks;
mod environment;
mod kafka;
mod keys;

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};

use bytesize::ByteSize;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use toml::{Table, Value};

pub use self::kafka::KafkaConfig;
pub use self::keys::{Key, Keys};
use crate::domain::bidding::Bidding;
use crate::domain::site::{Settings, Site, Sites};
use crate::domain::time::{HOUR, SECOND, Span};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub server: ServerConfig,
    pub auth: Keys,
    pub store: StoreConfig,
    pub models: ModelsConfig,
    pub openrtb: Bidding,
    pub log: LogConfig,
    /// Present in a cluster.
    pub kafka: Option<KafkaConfig>,
    #[serde(skip)]
    pub sites: Sites,
    /// The keys that reach one site only, by site.
    #[serde(skip)]
    pub site_auth: BTreeMap<String, Keys>,
    /// Not an error, since Kubernetes sets such variables for a Service named kehai.
    #[serde(skip)]
    pub unknown_variables: Vec<String>,
    /// The file that this came from.
    #[serde(skip)]
    pub path: Option<PathBuf>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ServerConfig {
    pub listen: SocketAddr,
    /// How long a connection may wait for its next request's headers.
    pub idle_timeout: Span,
    /// How long a request's body may take to arrive.
    pub body_timeout: Span,
}

impl Default for ServerConfig {
    fn default() -> Self {
        Self {
            listen: (Ipv4Addr::LOCALHOST, 8080).into(),
            idle_timeout: Span(180 * SECOND),
            body_timeout: Span(30 * SECOND),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct StoreConfig {
    pub data_dir: PathBuf,
    /// By default, 60% of the machine's or container's memory.
    pub max_memory: Option<ByteSize>,
    pub snapshot_every: Span,
}

impl Default for StoreConfig {
    fn default() -> Self {
        Self { data_dir: "data".into(), max_memory: None, snapshot_every: Span(6 * HOUR) }
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ModelsConfig {
    pub dir: PathBuf,
    pub reload_every: Span,
    pub retrain: bool,
    pub retrain_every: Span,
}

impl Default for ModelsConfig {
    fn default() -> Self {
        Self {
            dir: "models".into(),
            reload_every: Span(10 * SECOND),
            retrain: true,
            retrain_every: Span(24 * HOUR),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LogConfig {
    pub format: LogFormat,
    /// A level, or a `tracing` filter such as `warn,kehai=debug`.
    pub level: String,
}

impl Default for LogConfig {
    fn default() -> Self {
        Self { format: LogFormat::Text, level: "info".into() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LogFormat {
    Text,
    Json,
}

/// No message quotes the file, whose lines may hold keys.
#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error("cannot read the configuration {path}: {cause}")]
    Unreadable { path: PathBuf, cause: std::io::Error },
    #[error("the configuration is not valid TOML at line {line}: {problem}")]
    Syntax { line: usize, problem: String },
    #[error("bad setting {key}: {problem}")]
    Setting { key: String, problem: String },
    #[error(
        "with no keys, anyone who reaches {0} could read and erase users; set keys under [auth] \
         or in KEHAI_ADMIN_KEYS, or listen on 127.0.0.1"
    )]
    Exposed(SocketAddr),
}

fn bad_setting(key: impl Into<String>, problem: impl ToString) -> ConfigError {
    ConfigError::Setting { key: key.into(), problem: problem.to_string() }
}

impl Config {
    pub fn load(
        path: Option<&Path>,
        variables: impl IntoIterator<Item = (String, String)>,
    ) -> Result<Self, ConfigError> {
        let read = |path: &Path| {
            std::fs::read_to_string(path)
                .map_err(|cause| ConfigError::Unreadable { path: path.to_owned(), cause })
        };
        let text = path.map(read).transpose()?.unwrap_or_default();
        Ok(Self { path: path.map(Path::to_owned), ..Self::parse(&text, variables)? })
    }

    pub fn parse(
        text: &str,
        variables: impl IntoIterator<Item = (String, String)>,
    ) -> Result<Self, ConfigError> {
        let mut table: Table = text.parse().map_err(|error: toml::de::Error| {
            let before = &text.as_bytes()[..error.span().map_or(0, |span| span.start)];
            let line = 1 + before.iter().filter(|&&byte| byte == b'\n').count();
            ConfigError::Syntax { line, problem: error.message().to_owned() }
        })?;
        let unknown_variables = environment::overlay(&mut table, variables)?;
        let sites = table.remove("sites").unwrap_or_else(|| Table::new().into());
        let mut config: Self = typed("", table.into())?;
        let mut configured = Vec::new();
        for (name, mut table) in typed::<BTreeMap<String, Table>>("sites", sites)? {
            if let Some(keys) = table.remove("auth") {
                config.site_auth.insert(name.clone(), typed(&format!("sites.{name}.auth"), keys)?);
            }
            let sets_active = table.contains_key("active");
            let mut settings: Settings = typed(&format!("sites.{name}"), table.into())?;
            if !sets_active {
                settings.active = settings.active.min(settings.retention);
            }
            configured.push(Site::new(name, settings));
        }
        config.sites = Sites::new(configured);
        config.unknown_variables = unknown_variables;
        checks::check(&config)?;
        Ok(config)
    }

    /// Global keys and those of sites. With none, every route is open.
    pub fn key_count(&self) -> usize {
        self.site_auth.values().chain([&self.auth]).flat_map(Keys::iter).count()
    }

    /// Apart from the other checks, because only serving needs it, and a flag can change the address.
    pub fn check_exposure(&self) -> Result<(), ConfigError> {
        let is_safe = self.server.listen.ip().is_loopback() || self.key_count() > 0;
        if is_safe { Ok(()) } else { Err(ConfigError::Exposed(self.server.listen)) }
    }
}

fn typed<T: DeserializeOwned>(prefix: &str, value: Value) -> Result<T, ConfigError> {
    serde_path_to_error::deserialize(value).map_err(|error| {
        let key = format!("{prefix}.{}", error.path());
        let key = key.trim_matches('.');
        let problem = error.inner().message();
        // serde quotes a value of the wrong type, which here would be a key.
        let is_secret = key.ends_with("auth") && problem.starts_with("invalid type");
        bad_setting(
            key,
            if is_secret { "expected a table of ingest, score and admin" } else { problem },
        )
    })
}
