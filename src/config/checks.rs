//! Settings that parse, but cannot mean what their author wanted.

use super::{Config, ConfigError, bad_setting};
use crate::domain::limits::LONG_RETENTION_MILLIS;
use crate::domain::pattern::Patterns;
use crate::domain::segment::Segment;
use crate::domain::site::{Settings, Site};
use crate::domain::time::{DAY, HOUR};

/// The setting's key within its table, and what is wrong with it.
type Checked = Result<(), (&'static str, String)>;

pub(super) fn check(config: &Config) -> Result<(), ConfigError> {
    if config.store.snapshot_every.0 > 12 * HOUR {
        let problem = "it must be 12h or less, so that erased data leaves the disk within a day";
        return Err(bad_setting("store.snapshot_every", problem));
    }
    if config.store.max_memory.is_some_and(|size| size.as_u64() < 1 << 20) {
        return Err(bad_setting("store.max_memory", "it must be 1MiB or more, such as \"4GiB\""));
    }
    check_keys(config)?;
    config.kafka.iter().try_for_each(|kafka| kafka.check())?;
    config.sites.iter().try_for_each(|site| check_site(site))
}

/// A key says which site an event belongs to, so it cannot stand in two places.
fn check_keys(config: &Config) -> Result<(), ConfigError> {
    let all = |keys: &'_ super::Keys| [&keys.ingest[..], &keys.score, &keys.admin].concat();
    let mut seen = all(&config.auth);
    for (site, keys) in &config.site_auth {
        let keys = all(keys);
        if keys.iter().any(|key| seen.contains(key)) {
            let problem = "one of its keys is also global or another site's; give it its own";
            return Err(bad_setting(format!("sites.{site}.auth"), problem));
        }
        seen.extend(keys);
    }
    Ok(())
}

fn check_site(Site { name, settings }: &Site) -> Result<(), ConfigError> {
    let within = |table: &str, checked: Checked| {
        checked.map_err(|(key, problem)| {
            bad_setting(format!("{table}.{key}").trim_end_matches('.'), problem)
        })
    };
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

fn check_queries(key: &'static str, patterns: &Patterns, settings: &Settings) -> Checked {
    patterns.texts().iter().try_for_each(|text| {
        let problem = format!("{text:?} has a query, which pages lose; name it in keep_query");
        require(!text.contains('?') || !settings.keep_query.is_empty(), key, &problem)
    })
}

fn require(holds: bool, key: &'static str, problem: &str) -> Checked {
    if holds { Ok(()) } else { Err((key, problem.to_owned())) }
}
