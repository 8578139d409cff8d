//! Page patterns: `*` matches anything, and a leading `/` matches the path on any host.

use globset::{GlobBuilder, GlobSet};
use serde::{Deserialize, Serialize};

use super::page::decoded;

/// Matches a page when any of its patterns does. Written as one pattern or a list.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(try_from = "OneOrMany", into = "Vec<String>")]
pub struct Patterns {
    texts: Vec<String>,
    on_path: GlobSet,
    on_page: GlobSet,
}

#[derive(Debug, thiserror::Error)]
pub enum BadPattern {
    #[error("the pattern {0:?} can match no page; start it with /, * or a host name")]
    Unanchored(String),
    #[error(transparent)]
    Glob(#[from] globset::Error),
}

impl Patterns {
    pub fn new(texts: Vec<String>) -> Result<Self, BadPattern> {
        let (mut on_path, mut on_page) = (GlobSet::builder(), GlobSet::builder());
        for text in &texts {
            let pattern =
                spelled_as_page(text).ok_or_else(|| BadPattern::Unanchored(text.clone()))?;
            let mut glob = pattern.split('*').map(globset::escape).collect::<Vec<_>>().join("*");
            while glob.contains("**") {
                glob = glob.replace("**", "*");
            }
            let set = if pattern.starts_with('/') { &mut on_path } else { &mut on_page };
            set.add(GlobBuilder::new(&glob).backslash_escape(false).build()?);
        }
        Ok(Self { texts, on_path: on_path.build()?, on_page: on_page.build()? })
    }

    pub fn texts(&self) -> &[String] {
        &self.texts
    }

    pub fn is_empty(&self) -> bool {
        self.texts.is_empty()
    }

    pub fn union(&self, other: &Self) -> Result<Self, BadPattern> {
        let new = other.texts.iter().filter(|text| !self.texts.contains(text));
        Self::new(self.texts.iter().chain(new).cloned().collect())
    }

    pub fn matches(&self, page: &str) -> bool {
        let matches = |page: &str| {
            self.on_page.is_match(page)
                || self.on_path.is_match(&page[page.find('/').unwrap_or(0)..])
        };
        matches(page) || page.split_once('?').is_some_and(|(bare, _)| matches(bare))
    }
}

/// Lets a pattern be pasted from a browser: with a scheme, capitals in the host, or encoded.
fn spelled_as_page(text: &str) -> Option<String> {
    let text = text.trim();
    let is_scheme =
        |word: &str| word.chars().all(|c| c.is_ascii_alphanumeric() || "*+-.".contains(c));
    let with_scheme = text.split_once("://").filter(|(scheme, _)| is_scheme(scheme));
    let text = with_scheme.map_or(text, |(_, rest)| rest);
    let (text, query) = text.split_at(text.find('?').unwrap_or(text.len()));
    let (host, path) = text.split_at(text.find(['/', '*']).unwrap_or(text.len()));
    if !(host.contains(['.', ':']) || host == "localhost" || (host.is_empty() && !path.is_empty()))
    {
        return None;
    }
    let path = if path.is_empty() { "/" } else { path };
    Some(host.to_ascii_lowercase() + &decoded(path) + query)
}

impl PartialEq for Patterns {
    fn eq(&self, other: &Self) -> bool {
        self.texts == other.texts
    }
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a pattern or a list of patterns")]
enum OneOrMany {
    One(String),
    Many(Vec<String>),
}

impl TryFrom<OneOrMany> for Patterns {
    type Error = BadPattern;

    fn try_from(texts: OneOrMany) -> Result<Self, BadPattern> {
        match texts {
            OneOrMany::One(text) => Self::new(vec![text]),
            OneOrMany::Many(texts) => Self::new(texts),
        }
    }
}

impl From<Patterns> for Vec<String> {
    fn from(patterns: Patterns) -> Self {
        patterns.texts
    }
}
