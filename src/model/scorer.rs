//! A model compiled against one site's names.

use std::sync::Arc;

use super::curves::sigmoid;
use super::linear::LinearScorer;
use super::{Explanation, Kind, Model, Predictor, idle, sequence};
use crate::domain::names::Names;
use crate::domain::timeline::Timeline;

/// Goals are given as indexes into the model's goals.
pub struct Scorer {
    model: Arc<Model>,
    raw: RawScorer,
}

impl Scorer {
    pub fn new(model: Arc<Model>, names: Arc<Names>) -> Self {
        Self { raw: RawScorer::new(&model.predictor, &model.goals[0].name, names), model }
    }

    pub fn model(&self) -> &Arc<Model> {
        &self.model
    }

    /// Whether a score takes long enough to be kept off the request threads.
    pub fn is_slow(&self) -> bool {
        matches!(self.model.kind, Kind::Lstm | Kind::Attention)
    }

    /// For each goal, the probability of a conversion within the horizon.
    #[inline]
    pub fn probabilities(&self, timeline: &Timeline<'_>, mut each: impl FnMut(usize, f64)) {
        self.raw.logits(timeline, |goal, raw| {
            each(goal, sigmoid(self.calibrated(raw, timeline, goal)))
        });
    }

    pub fn probability(&self, timeline: &Timeline<'_>, goal: usize) -> f64 {
        sigmoid(self.calibrated(self.raw.logit(timeline, goal), timeline, goal))
    }

    /// Before calibration: for `session-logistic`, the number that the paper cuts at 0.5 and 0.2.
    pub fn raw_probability(&self, timeline: &Timeline<'_>, goal: usize) -> f64 {
        sigmoid(self.raw.logit(timeline, goal))
    }

    pub fn explain(&self, timeline: &Timeline<'_>, goal: usize) -> Explanation {
        let raw = self.raw.logit(timeline, goal);
        let logit = self.calibrated(raw, timeline, goal);
        let slope = self.calibrated(raw + 1.0, timeline, goal) - logit;
        match &self.raw {
            RawScorer::Linear(scorer) => {
                Explanation::new(logit, slope, scorer.contributions(timeline))
            }
            RawScorer::Sequence(scorer) => Explanation {
                attended_days: scorer.attended_days(timeline, goal),
                ..Explanation::new(logit, slope, scorer.contributions(timeline, goal))
            },
        }
    }

    #[inline]
    fn calibrated(&self, raw: f64, timeline: &Timeline<'_>, goal: usize) -> f64 {
        let calibration = self.model.goals[goal].calibration.as_ref();
        calibration.map_or(raw, |calibration| calibration.apply(raw, idle(timeline)))
    }
}

/// A compiled predictor, which gives log-odds before calibration.
pub enum RawScorer {
    Linear(Box<LinearScorer>),
    Sequence(Box<sequence::Scorer>),
}

impl RawScorer {
    /// A sequence predictor names its own goals; a linear one answers for `goal`.
    pub fn new(predictor: &Predictor, goal: &str, names: Arc<Names>) -> Self {
        match predictor {
            Predictor::Linear(linear) => {
                Self::Linear(LinearScorer::new(linear, goal, &names).into())
            }
            Predictor::Sequence(predictor) => {
                Self::Sequence(sequence::Scorer::new(predictor, names).into())
            }
        }
    }

    #[inline]
    fn logits(&self, timeline: &Timeline<'_>, mut each: impl FnMut(usize, f64)) {
        match self {
            Self::Linear(scorer) => each(0, scorer.logit(timeline)),
            Self::Sequence(scorer) => {
                let logits = scorer.logits(timeline).into_iter();
                logits.enumerate().for_each(|(goal, logit)| each(goal, logit.into()));
            }
        }
    }

    pub fn logit(&self, timeline: &Timeline<'_>, goal: usize) -> f64 {
        let mut found = f64::NAN;
        self.logits(timeline, |index, logit| {
            if index == goal {
                found = logit;
            }
        });
        found
    }
}
