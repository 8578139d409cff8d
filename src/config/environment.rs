//! `KEHAI_*` variables, laid over the file's settings.

use toml::{Table, Value};

use super::{ConfigError, bad_setting};

/// Each variable's name after `KEHAI_`, and the setting that it replaces.
const VARIABLES: &[(&str, &str, &str)] = &[
    ("LISTEN", "server", "listen"),
    ("DATA_DIR", "store", "data_dir"),
    ("MAX_MEMORY", "store", "max_memory"),
    ("SNAPSHOT_EVERY", "store", "snapshot_every"),
    ("MODELS", "models", "dir"),
    ("RELOAD_EVERY", "models", "reload_every"),
    ("RETRAIN", "models", "retrain"),
    ("RETRAIN_EVERY", "models", "retrain_every"),
    ("LOG", "log", "level"),
    ("LOG_FORMAT", "log", "format"),
    ("IDLE_TIMEOUT", "server", "idle_timeout"),
    ("INGEST_KEYS", "auth", "ingest"),
    ("SCORE_KEYS", "auth", "score"),
    ("ADMIN_KEYS", "auth", "admin"),
    ("KAFKA_BROKERS", "kafka", "brokers"),
    ("KAFKA_TOPIC", "kafka", "topic"),
    ("KAFKA_PARTITIONS", "kafka", "partitions"),
    ("KAFKA_ACCEPT_GAPS", "kafka", "accept_gaps"),
    ("PEERS", "kafka", "peers"),
    ("NODE", "kafka", "node"),
    ("SHARD", "kafka", "shard"),
    ("TRAINER", "kafka", "trainer"),
    ("PEER_KEYS", "kafka", "peer_keys"),
    ("PEER_DEADLINE", "kafka", "deadline"),
];

/// Those that the command line reads.
const FLAG_VARIABLES: [&str; 3] = ["CONFIG", "URL", "KEY"];

/// Returns the variables that it does not know.
pub(super) fn overlay(
    table: &mut Table,
    variables: impl IntoIterator<Item = (String, String)>,
) -> Result<Vec<String>, ConfigError> {
    let mut unknown = Vec::new();
    for (variable, text) in variables {
        // An empty variable is one that a template left unset.
        let Some(name) = variable.strip_prefix("KEHAI_").filter(|_| !text.is_empty()) else {
            continue;
        };
        if let Some(&(_, section, key)) = VARIABLES.iter().find(|(known, ..)| *known == name) {
            let value = match (section, key) {
                ("auth", _) | (_, "peer_keys") => list(&text),
                (_, "peers") => text.split(';').map(list).collect::<Vec<_>>().into(),
                (_, "retrain" | "accept_gaps") => {
                    text.parse().map_or(Value::String(text), Value::Boolean)
                }
                (_, "partitions" | "shard") => {
                    text.parse().map_or(Value::String(text), Value::Integer)
                }
                _ => Value::String(text),
            };
            set(table, &[section], key, value)?;
        } else if let Some(setting) = name.strip_prefix("KAFKA_CLIENT_") {
            let setting = setting.to_ascii_lowercase().replace('_', ".");
            set(table, &["kafka", "client"], &setting, Value::String(text))?;
        } else if name.ends_with("_KEYS") {
            let (site, role) = site_and_role(table, name).ok_or_else(|| {
                bad_setting(&variable, "expected KEHAI_SITE_<a configured site>_<role>_KEYS")
            })?;
            set(table, &["sites", &site, "auth"], role, list(&text))?;
        } else if name.ends_with("_KEY") {
            // Ignoring it could leave the service open.
            return Err(bad_setting(&variable, format!("keys are a list; write {variable}S")));
        } else if !FLAG_VARIABLES.contains(&name) {
            unknown.push(variable);
        }
    }
    Ok(unknown)
}

/// Reads `SITE_MY_SHOP_INGEST_KEYS` as the site `my-shop` and the role `ingest`.
fn site_and_role(table: &Table, name: &str) -> Option<(String, &'static str)> {
    let (site, role) = name.strip_prefix("SITE_")?.strip_suffix("_KEYS")?.rsplit_once('_')?;
    let role = ["ingest", "score", "admin"].into_iter().find(|r| r.eq_ignore_ascii_case(role))?;
    let spelled_so = |known: &&String| known.replace(['-', '.'], "_").eq_ignore_ascii_case(site);
    let mut sites = table.get("sites")?.as_table()?.keys().filter(spelled_so);
    let site = sites.next().filter(|_| sites.next().is_none())?;
    Some((site.clone(), role))
}

fn list(text: &str) -> Value {
    text.split(',').map(str::trim).collect::<Vec<_>>().into()
}

fn set(mut table: &mut Table, path: &[&str], key: &str, value: Value) -> Result<(), ConfigError> {
    for &section in path {
        let entry = table.entry(section).or_insert_with(|| Table::new().into());
        table = entry.as_table_mut().ok_or_else(|| bad_setting(section, "expected a table"))?;
    }
    table.insert(key.to_owned(), value);
    Ok(())
}
