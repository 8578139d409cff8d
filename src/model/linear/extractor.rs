//! The one function from a timeline to a linear model's features, for training and scoring.

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::vocabulary::{Lexicon, Vocabulary};
use super::{moments, sessions};
use crate::domain::features::Window;
use crate::domain::names::{Names, Symbol};
use crate::domain::time::{Millis, Span};
use crate::domain::timeline::Timeline;
use crate::model::{Phase, Subject, goal_symbol, idle};

/// Pages are read from this many of a window's newest views, which bounds a heavy user's cost.
pub(super) const VIEWS_READ: usize = 1000;

/// A set of features. Files name theirs, so a change to one needs a new name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Recipe {
    /// The paper's features with recency, frequency, sections and actions.
    #[serde(rename = "moments-1")]
    Moments,
    /// The paper's features alone, in buckets.
    #[serde(rename = "sessions-1")]
    Sessions,
}

/// Everything that decides what a model's columns mean.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Definition {
    pub recipe: Recipe,
    pub lookback: Span,
    pub session_gap: Span,
    pub vocabulary: Vocabulary,
}

impl Definition {
    /// The first measure is the constant 1.
    pub fn measures(&self) -> usize {
        match self.recipe {
            Recipe::Moments => moments::MEASURES,
            Recipe::Sessions => 1,
        }
    }

    /// The measures that draw the curve of probability over idle time.
    pub fn idle_measures(&self) -> Range<usize> {
        match self.recipe {
            Recipe::Moments => 1..1 + moments::IDLE_MEASURES,
            Recipe::Sessions => 1..1,
        }
    }

    pub fn columns(&self) -> usize {
        match self.recipe {
            Recipe::Moments => moments::ASPECTS * self.vocabulary.signals(),
            Recipe::Sessions => sessions::BUCKET_COLUMNS + self.vocabulary.pages.len(),
        }
    }

    /// The sets of weights: a `Moments` model has one for each [`Phase`].
    pub(super) fn weight_sets(&self) -> usize {
        match self.recipe {
            Recipe::Moments => Phase::BOTH.len(),
            Recipe::Sessions => 1,
        }
    }
}

/// Takes one timeline's features as they are worked out.
pub trait Sink {
    /// Called for every measure, in a fixed order. `value` is for people, `encoded` for the model.
    fn measure(&mut self, name: &'static str, value: f32, encoded: f32);
    /// Called for the sparse columns that are not zero.
    fn cell(&mut self, column: u32, encoded: f32);
}

/// A definition compiled for one site and goal.
pub struct Extractor {
    pub(super) lookback: Millis,
    recipe: Recipe,
    pub(super) session_gap: Millis,
    pub(super) goal: Symbol,
    pub(super) lexicon: Lexicon,
    pub(super) names: Arc<Names>,
}

impl Extractor {
    pub fn new(definition: &Definition, goal: &str, names: &Arc<Names>) -> Self {
        Self {
            lookback: definition.lookback.0,
            recipe: definition.recipe,
            session_gap: definition.session_gap.0,
            goal: goal_symbol(names, goal),
            lexicon: Lexicon::new(definition.vocabulary.clone(), names),
            names: Arc::clone(names),
        }
    }

    #[inline]
    pub fn extract(&self, timeline: &Timeline<'_>, sink: &mut impl Sink) {
        let window = Window::new(timeline, self.goal, self.lookback);
        sink.measure("baseline", 1.0, 1.0);
        match self.recipe {
            Recipe::Moments => moments::extract(self, timeline, &window, sink),
            Recipe::Sessions => sessions::extract(self, &window, sink),
        }
    }

    /// What a sparse column is about.
    pub(super) fn describe(&self, column: usize) -> (Subject, &str) {
        match self.recipe {
            Recipe::Moments => moments::describe(&self.lexicon.vocabulary, column),
            Recipe::Sessions => sessions::describe(&self.lexicon.vocabulary, column),
        }
    }

    /// Which set of weights applies.
    #[inline]
    pub(super) fn weight_set(&self, timeline: &Timeline<'_>) -> usize {
        match self.recipe {
            Recipe::Moments => Phase::after(idle(timeline), self.session_gap) as usize,
            Recipe::Sessions => 0,
        }
    }
}
