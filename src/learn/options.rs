//! What a training run is asked for.

use crate::domain::dataset::Person;
use crate::domain::pattern::Patterns;
use crate::domain::time::{Millis, Span};
use crate::model::{Kind, Model, Settings};

/// What is not set here comes from the site's settings.
#[derive(Clone, Default)]
pub struct Options<'a> {
    pub kind: Kind,
    /// Empty for every goal.
    pub goals: Vec<String>,
    pub lookback: Option<Span>,
    pub horizon: Option<Span>,
    pub min_converters: Option<usize>,
    pub seed: u64,
    /// For the model to carry. `Dataset::add_conversion_urls` must have been given them.
    pub conversion_urls: Patterns,
    /// Nothing later than this is seen.
    pub until: Option<Millis>,
    /// Nobody else is seen.
    pub people: Option<&'a (dyn Fn(&Person) -> bool + Sync)>,
    /// Fewer examples are drawn where they would take more memory than this.
    pub example_bytes: Option<usize>,
}

impl Options<'_> {
    /// To train another model of the same kind and settings.
    pub fn like(model: &Model) -> Self {
        let Settings { horizon, fixed_lookback, conversion_urls, seed } = model.settings.clone();
        Self {
            kind: model.kind,
            lookback: fixed_lookback,
            horizon: Some(horizon),
            seed,
            conversion_urls,
            ..Self::default()
        }
    }
}
