//! Settings that parse, but cannot mean what their author wanted.

use hyper::http::uri::Authority;
use tracing::level_filters::LevelFilter;

use super::{Config, ConfigError, KafkaConfig, StoreConfig, bad_setting};
use crate::domain::limits::LONG_RETENTION_MILLIS;
use crate::domain::pattern::Patterns;
use crate::domain::segment::Segment;
use crate::domain::site::{Settings, Site};
use crate::domain::time::{DAY, HOUR, SECOND};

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

/// The setting's key within its table, and what is wrong with it.
type Checked = Result<(), (String, String)>;

pub(super) fn check(config: &Config) -> Result<(), ConfigError> {
    within("store", check_store(&config.store))?;
    within("log", check_level(&config.log.level))?;
    check_keys(config)?;
    within("kafka", config.kafka.iter().try_for_each(check_kafka))?;
    config.sites.iter().try_for_each(|site| check_site(site))
}

fn within(table: &str, checked: Checked) -> Result<(), ConfigError> {
    checked.map_err(|(key, problem)| {
        bad_setting(format!("{table}.{key}").trim_end_matches('.'), problem)
    })
}

fn check_store(store: &StoreConfig) -> Checked {
    let problem = "it must be 12h or less, so that erased data leaves the disk within a day";
    require(store.snapshot_every.0 <= 12 * HOUR, "snapshot_every", problem)?;
    let is_enough = store.max_memory.is_none_or(|size| size.as_u64() >= 1 << 20);
    require(is_enough, "max_memory", "it must be 1MiB or more, such as \"4GiB\"")
}

/// A filter takes any other word, such as `warning`, for the only module to log, and so hides
/// even errors.
fn check_level(level: &str) -> Checked {
    let level = level.trim();
    let is_word = level.chars().all(char::is_alphabetic) && level != "kehai";
    let problem =
        "give error, warn, info, debug, trace or off, or a filter such as warn,kehai=debug";
    require(!is_word || level.parse::<LevelFilter>().is_ok(), "level", problem)
}

/// A key says which site an event belongs to, so it cannot stand in two places.
fn check_keys(config: &Config) -> Result<(), ConfigError> {
    let mut seen: Vec<_> = config.auth.iter().collect();
    for (site, keys) in &config.site_auth {
        if keys.iter().any(|key| seen.contains(&key)) {
            let problem = "one of its keys is also global or another site's; give it its own";
            return Err(bad_setting(format!("sites.{site}.auth"), problem));
        }
        seen.extend(keys.iter());
    }
    Ok(())
}

fn check_site(Site { name, settings }: &Site) -> Result<(), ConfigError> {
    within(&format!("sites.{name}"), check_name(name).and_then(|()| check_settings(settings)))?;
    settings.segments.iter().try_for_each(|(id, segment)| {
        let checked = check_name(id).and_then(|()| check_segment(segment, settings));
        within(&format!("sites.{name}.segments.{id}"), checked)
    })
}

/// Names go into segment ids, URLs, metric labels and space-separated lists.
fn check_name(name: &str) -> Checked {
    let plain = name.chars().all(|c| c.is_alphanumeric() || matches!(c, '-' | '_' | '.'));
    let problem = "a name is 1 to 64 bytes of letters, digits, dots, dashes and underscores";
    require(plain && (1..=64).contains(&name.len()), "", problem)
}

fn check_settings(settings: &Settings) -> Checked {
    let retention = settings.retention;
    let too_long = format!("it cannot be longer than retention ({retention})");
    require(settings.active <= retention, "active", &too_long)?;
    require(settings.lookback.is_none_or(|span| span <= retention), "lookback", &too_long)?;
    require(
        settings.lookback.is_none_or(|span| span.0 >= DAY),
        "lookback",
        "it must be 1d or more",
    )?;
    require(settings.min_converters > 0, "min_converters", "it must be 1 or more")?;
    check_queries("conversion_urls", &settings.conversion_urls, settings)?;
    check_queries("ignore_urls", &settings.ignore_urls, settings)
}

fn check_segment(segment: &Segment, settings: &Settings) -> Checked {
    let between = |value: Option<f64>, most: f64| value.is_none_or(|v| (0.0..=most).contains(&v));
    let percent = "it must be from 0 to 100";
    require(between(segment.top_percent, 100.0), "top_percent", percent)?;
    require(between(segment.holdout_percent, 100.0), "holdout_percent", percent)?;
    require(between(segment.min_probability, 1.0), "min_probability", "it must be from 0 to 1")?;
    require(segment.min_views != Some(0), "min_views", "it must be 1 or more")?;
    let too_long = format!("it cannot be longer than retention ({})", settings.retention);
    require(segment.within.is_none_or(|span| span <= settings.retention), "within", &too_long)?;
    let remembered =
        segment.not_converted_within.is_none_or(|span| span.0 <= LONG_RETENTION_MILLIS);
    require(remembered, "not_converted_within", "conversions are kept for 365d")?;
    let has_rule = segment.visited.is_some()
        || segment.min_views.is_some()
        || segment.action.is_some()
        || segment.within.is_some()
        || segment.not_converted_within.is_some();
    require(
        has_rule || segment.needs_model(),
        "",
        "it has no condition; add one such as top_percent",
    )?;
    segment.visited.iter().try_for_each(|patterns| check_queries("visited", patterns, settings))
}

fn check_queries(key: &str, patterns: &Patterns, settings: &Settings) -> Checked {
    patterns.texts().iter().try_for_each(|text| {
        let problem = format!("{text:?} has a query, which pages lose; name it in keep_query");
        require(!text.contains('?') || !settings.keep_query.is_empty(), key, &problem)
    })
}

fn check_kafka(kafka: &KafkaConfig) -> Checked {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '.' | '_' | '-');
    let is_topic = (1..250).contains(&kafka.topic.len()) && kafka.topic.chars().all(is_plain);
    require(!kafka.brokers.is_empty(), "brokers", "name one or more, such as \"kafka:9092\"")?;
    require(is_topic, "topic", "a topic is 1 to 249 letters, digits, dots, - and _")?;
    require(
        (kafka.shards()..=MOST_PARTITIONS).contains(&kafka.partitions),
        "partitions",
        "give the topic's number of partitions: at least one a shard, and at most 4096",
    )?;
    require((1..=10 * SECOND).contains(&kafka.deadline.0), "deadline", "give 1ms to 10s")?;
    for name in RESERVED {
        let key = format!("client.{name}");
        require(!kafka.client.0.contains_key(name), &key, "kehai sets it; leave it out")?;
    }
    check_nodes(kafka)
}

fn check_nodes(kafka: &KafkaConfig) -> Checked {
    let peers = kafka.peers.iter().flatten().map(|address| ("peers", address));
    let others = [("node", &kafka.node), ("trainer", &kafka.trainer)];
    let others = others.into_iter().filter_map(|(key, address)| Some((key, address.as_ref()?)));
    for (key, address) in peers.chain(others) {
        let has_port = address.parse().is_ok_and(|it: Authority| it.port().is_some());
        require(has_port && !address.contains('@'), key, "write an address as host:port")?;
    }
    require(!kafka.peers.iter().any(Vec::is_empty), "peers", "every shard needs a replica")?;
    let (shard, listed) = (kafka.own_shard(), kafka.listed_shard());
    require(
        kafka.shards() == 1 || kafka.shard.or(listed).is_some(),
        "shard",
        "give this node's shard, or set kafka.node to its address in kafka.peers",
    )?;
    require(shard < kafka.shards(), "shard", "shards count from 0, one for each list of peers")?;
    let agrees = listed.is_none_or(|listed| listed == shard);
    require(agrees, "shard", "kafka.peers lists this node under another shard")?;
    require(
        kafka.trainer.is_none() || kafka.node.is_some(),
        "node",
        "give this node's address, so that it can tell whether it is the trainer",
    )?;
    require(
        !kafka.peer_keys.is_empty() || (kafka.peers.is_empty() && kafka.trainer.is_none()),
        "peer_keys",
        "nodes that call each other need a shared key; set it here or in KEHAI_PEER_KEYS",
    )
}

fn require(holds: bool, key: &str, problem: &str) -> Checked {
    if holds { Ok(()) } else { Err((key.to_owned(), problem.to_owned())) }
}
