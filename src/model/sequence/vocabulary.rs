//! The signals that a day can hold. A model carries its own, so it always reads what it learned on.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::timing::TIMING_SIGNALS;
use crate::domain::page::path_of;
use crate::domain::pattern::Patterns;
use crate::domain::time::Span;

/// Longer prefixes of a path are not topics.
const PREFIX_SEGMENTS: usize = 8;

/// Something that a person did on a day.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Signal {
    /// Converted for this goal.
    Conversion(String),
    Action(String),
    /// Viewed a page of this topic, by the event's word or a configured pattern.
    Topic(String),
    /// Viewed a page with no topic, at or under this path.
    Path(String),
}

impl fmt::Display for Signal {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Conversion(goal) => write!(out, "conversion {goal}"),
            Self::Action(name) => write!(out, "action {name}"),
            Self::Topic(name) => write!(out, "topic {name}"),
            Self::Path(prefix) => write!(out, "path {prefix}"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Vocabulary {
    /// How far back days are read.
    pub history: Span,
    /// For the goals' features.
    pub lookback: Span,
    pub session_gap: Span,
    /// The pages of each configured topic.
    pub topics: BTreeMap<String, Patterns>,
    /// Pages, and sections ending in `*`, whose views only echo a conversion and give no signal.
    pub thank_you_pages: Vec<String>,
    /// Sorted. They are numbered after the timing signals.
    pub signals: Vec<Signal>,
}

impl Vocabulary {
    /// Every signal's number is below this.
    pub fn size(&self) -> usize {
        TIMING_SIGNALS as usize + self.signals.len()
    }

    pub fn number(&self, signal: &Signal) -> Option<u32> {
        Some(TIMING_SIGNALS + self.signals.binary_search(signal).ok()? as u32)
    }

    /// `None` for a timing signal.
    pub fn signal(&self, number: u32) -> Option<&Signal> {
        self.signals.get(number.checked_sub(TIMING_SIGNALS)? as usize)
    }

    pub fn is_thank_you(&self, page: &str) -> bool {
        self.thank_you_pages.iter().any(|listed| match listed.strip_suffix('*') {
            Some(section) => page.starts_with(section),
            None => page == listed,
        })
    }

    /// What a view that came without a topic stands for, whether or not it has a number: the
    /// configured topics that hold the page, or else the prefixes of its path.
    pub fn page_signals(&self, page: &str) -> Vec<Signal> {
        let topics = self.topics.iter().filter(|(_, pages)| pages.matches(page));
        let topics: Vec<_> = topics.map(|(name, _)| Signal::Topic(name.clone())).collect();
        if topics.is_empty() { prefixes(page) } else { topics }
    }
}

/// `shop.example/a/b?id=3` gives `/a`, `/a/b` and `/a/b?id=3`.
fn prefixes(page: &str) -> Vec<Signal> {
    let path = path_of(page);
    let path = path.strip_suffix('/').filter(|path| !path.is_empty()).unwrap_or(path);
    let ends = path.match_indices('/').skip(1).map(|(end, _)| end).chain([path.len()]);
    let prefixes = ends.take(PREFIX_SEGMENTS).map(|end| path[..end].to_owned());
    let with_query = page.split_once('?').map(|(_, query)| format!("{path}?{query}"));
    prefixes.chain(with_query).map(Signal::Path).collect()
}
