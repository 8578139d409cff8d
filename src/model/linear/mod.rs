//! The two logistic kinds: a feature definition, and weights for its columns.

mod activity;
mod extractor;
mod moments;
mod sessions;
mod vocabulary;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use self::extractor::{Definition, Extractor, Recipe, Sink};
pub use self::vocabulary::Vocabulary;
use super::explanation::{Contribution, Subject};
use crate::domain::names::Names;
use crate::domain::timeline::Timeline;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Linear {
    pub definition: Definition,
    /// As many sets as the definition asks for.
    pub weights: Vec<Weights>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Weights {
    pub measures: Vec<f32>,
    pub columns: Vec<f32>,
    /// Each measure's mean in training, which contributions are counted from.
    pub typical: Vec<f32>,
}

impl Linear {
    pub(super) fn is_valid(&self) -> bool {
        let definition = &self.definition;
        let fits =
            |values: &[f32], count| values.len() == count && values.iter().all(|v| v.is_finite());
        definition.vocabulary.is_valid()
            && self.weights.len() == definition.weight_sets()
            && self.weights.iter().all(|weights| {
                fits(&weights.measures, definition.measures())
                    && fits(&weights.typical, definition.measures())
                    && fits(&weights.columns, definition.columns())
            })
    }
}

/// A linear model compiled against one site's names.
pub struct LinearScorer {
    extractor: Extractor,
    weights: Vec<Weights>,
}

impl LinearScorer {
    pub(super) fn new(linear: &Linear, goal: &str, names: &Arc<Names>) -> Self {
        Self {
            extractor: Extractor::new(&linear.definition, goal, names),
            weights: linear.weights.clone(),
        }
    }

    pub(super) fn logit(&self, timeline: &Timeline<'_>) -> f64 {
        let weights = &self.weights[self.extractor.weight_set(timeline)];
        let mut sum = Sum {
            measures: weights.measures.iter(),
            columns: &weights.columns,
            dense: 0.0,
            sparse: 0.0,
        };
        self.extractor.extract(timeline, &mut sum);
        f64::from(sum.dense + sum.sparse)
    }

    /// What each feature adds to the log-odds of a typical user.
    pub(super) fn contributions(&self, timeline: &Timeline<'_>) -> Vec<Contribution> {
        let Self { extractor, weights } = self;
        let weights = &weights[extractor.weight_set(timeline)];
        let mut parts = Parts { extractor, weights, measure: 0, sums: BTreeMap::new() };
        extractor.extract(timeline, &mut parts);
        let sums = parts.sums.into_iter();
        sums.map(|((kind, name), (value, log_odds))| Contribution {
            kind,
            name: name.to_owned(),
            value,
            log_odds,
        })
        .collect()
    }
}

struct Sum<'a> {
    measures: std::slice::Iter<'a, f32>,
    columns: &'a [f32],
    dense: f32,
    sparse: f32,
}

impl Sink for Sum<'_> {
    #[inline]
    fn measure(&mut self, _: &'static str, _: f32, encoded: f32) {
        self.dense += self.measures.next().unwrap_or(&0.0) * encoded;
    }

    #[inline]
    fn cell(&mut self, column: u32, encoded: f32) {
        self.sparse += self.columns[column as usize] * encoded;
    }
}

/// Adds up the columns that describe one thing.
struct Parts<'a> {
    extractor: &'a Extractor,
    weights: &'a Weights,
    measure: usize,
    sums: BTreeMap<(Subject, &'a str), (Option<f32>, f32)>,
}

impl Sink for Parts<'_> {
    fn measure(&mut self, name: &'static str, value: f32, encoded: f32) {
        let Weights { measures, typical, .. } = self.weights;
        let sum = self.sums.entry((Subject::Feature, name)).or_insert((Some(value), 0.0));
        sum.1 += measures[self.measure] * (encoded - typical[self.measure]);
        self.measure += 1;
    }

    fn cell(&mut self, column: u32, encoded: f32) {
        let subject = self.extractor.describe(column as usize);
        self.sums.entry(subject).or_default().1 += self.weights.columns[column as usize] * encoded;
    }
}
