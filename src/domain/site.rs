//! A site and the settings that decide how its events are read.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;

use super::pattern::Patterns;
use super::segment::Segment;
use super::time::{DAY, MINUTE, Span};

pub const DEFAULT_SITE: &str = "default";
pub const DEFAULT_GOAL: &str = "conversion";
/// The look-back of a profile that no model has chosen one for.
pub const DEFAULT_LOOKBACK: Span = Span(7 * DAY);

#[derive(Clone, Debug)]
pub struct Site {
    pub name: String,
    pub settings: Settings,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub conversion_urls: Patterns,
    pub conversion_events: Vec<String>,
    pub ignore_urls: Patterns,
    pub keep_query: Vec<String>,
    pub session_gap: Span,
    pub active: Span,
    pub retention: Span,
    pub horizon: Span,
    /// Training chooses one when it is not set.
    pub lookback: Option<Span>,
    /// The users who must convert in a goal's examples before it gets a model.
    pub min_converters: usize,
    /// The pages of each topic, for the sequence models.
    pub topics: BTreeMap<String, Patterns>,
    /// How far back the sequence models read.
    pub history: Option<Span>,
    pub segments: BTreeMap<String, Segment>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            conversion_urls: Patterns::default(),
            conversion_events: Vec::new(),
            ignore_urls: Patterns::default(),
            keep_query: Vec::new(),
            session_gap: Span(30 * MINUTE),
            active: Span(30 * DAY),
            retention: Span(90 * DAY),
            horizon: Span(7 * DAY),
            lookback: None,
            min_converters: 50,
            topics: BTreeMap::new(),
            history: None,
            segments: BTreeMap::new(),
        }
    }
}

impl Site {
    /// A site with no segments gets `hot` and `warm`.
    pub fn new(name: impl Into<String>, mut settings: Settings) -> Self {
        if settings.segments.is_empty() {
            let top = |percent| Segment {
                top_percent: Some(percent),
                not_converted_within: Some(Span(DAY)),
                ..Segment::default()
            };
            settings.segments = [("hot".into(), top(5.0)), ("warm".into(), top(20.0))].into();
        }
        Self { name: name.into(), settings }
    }
}

/// The configured sites, by name. There is always at least one.
#[derive(Clone, Debug)]
pub struct Sites(Vec<Arc<Site>>);

impl Sites {
    pub fn new(sites: impl IntoIterator<Item = Site>) -> Self {
        let mut sites: Vec<_> = sites.into_iter().map(Arc::new).collect();
        if sites.is_empty() {
            sites.push(Arc::new(Site::new(DEFAULT_SITE, Settings::default())));
        }
        sites.sort_by(|a, b| a.name.cmp(&b.name));
        Self(sites)
    }

    pub fn get(&self, name: &str) -> Option<&Arc<Site>> {
        let index = self.0.binary_search_by(|site| site.name.as_str().cmp(name)).ok()?;
        Some(&self.0[index])
    }

    pub fn only(&self) -> Option<&Arc<Site>> {
        self.0.first().filter(|_| self.0.len() == 1)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<Site>> {
        self.0.iter()
    }
}

impl Default for Sites {
    fn default() -> Self {
        Self::new([])
    }
}
