//! Chooses the ridge and the look-back on later examples, then fits again on all of them.

use super::fit::{Examples, Ridge};
use crate::domain::time::{DAY, Millis, Span};
use crate::learn::moments::{Moment, weigh_by_people};
use crate::learn::split::Split;
use crate::learn::study::Study;
use crate::model::linear::{Definition, Extractor, Linear, Recipe};

/// The paper's look-backs, but for the default one that the search starts from.
const OTHER_LOOKBACKS: [Millis; 4] = [DAY, 3 * DAY, 5 * DAY, 14 * DAY];
const FIRST_RIDGE: Ridge = Ridge { measures: 4.0, columns: 32.0 };
const RIDGE_STEP: f64 = 3.0;
const MAX_RIDGE_STEPS: usize = 5;
/// A gain in later log loss, in examples, that is not worth leaving a default for.
const NEGLIGIBLE: f64 = 0.2;

pub(super) struct Tuned {
    /// Fitted on the earlier examples alone.
    pub(super) trial: Linear,
    pub(super) refitted: Linear,
}

pub(super) struct Tuner<'s, 'a> {
    pub(super) study: &'s Study<'a>,
    pub(super) goal: &'s str,
    pub(super) split: Split,
    pub(super) chooses_lookback: bool,
    pub(super) progress: &'s dyn Fn(f64),
}

/// The examples of one set of weights.
struct Group<'a> {
    all: Vec<Moment<'a>>,
    earlier: Vec<Moment<'a>>,
    later: Vec<Moment<'a>>,
}

#[derive(Clone)]
struct Attempt {
    ridge: Ridge,
    coefficients: Vec<f64>,
    later_loss: f64,
}

impl<'a> Tuner<'_, 'a> {
    /// `groups` holds the examples of each of the definition's sets of weights.
    pub(super) fn tune(&self, mut definition: Definition, groups: Vec<Vec<Moment<'a>>>) -> Tuned {
        let groups: Vec<_> = groups.into_iter().map(|moments| self.group(moments)).collect();
        let mut extractor = Extractor::new(&definition, self.goal, self.study.dataset.names());
        let examples = |extractor: &Extractor, moments| {
            Examples::new(self.study, &definition, extractor, moments)
        };

        let mut best = Vec::new();
        for group in &groups {
            best.push(best_ridge(
                &examples(&extractor, &group.earlier),
                &examples(&extractor, &group.later),
            ));
            (self.progress)(0.5 * best.len() as f64 / groups.len() as f64);
        }
        let mut lookback = extractor.lookback;
        let others = if self.chooses_lookback { &OTHER_LOOKBACKS[..] } else { &[] };
        for (index, &other) in others.iter().enumerate() {
            extractor.lookback = other;
            let again = |(group, best): (&'_ Group<'a>, &Attempt)| {
                let examples =
                    |moments| Examples::new(self.study, &definition, &extractor, moments);
                attempt(&examples(&group.earlier), &examples(&group.later), best.ridge, Some(best))
            };
            let attempts: Vec<_> = groups.iter().zip(&best).map(again).collect();
            if total_loss(&attempts) < total_loss(&best) - NEGLIGIBLE {
                (lookback, best) = (other, attempts);
            }
            (self.progress)(0.5 + 0.1 * (index + 1) as f64);
        }

        extractor.lookback = lookback;
        let follows_drift = definition.recipe == Recipe::Moments;
        let (mut trial, mut refitted) = (Vec::new(), Vec::new());
        for (group, Attempt { ridge, coefficients, .. }) in groups.iter().zip(best) {
            trial.push(examples(&extractor, &group.earlier).weights(&coefficients, follows_drift));
            let all = examples(&extractor, &group.all);
            refitted.push(all.weights(&all.fit(ridge, Some(&coefficients)), follows_drift));
        }
        definition.lookback = Span(lookback);
        Tuned {
            trial: Linear { definition: definition.clone(), weights: trial },
            refitted: Linear { definition, weights: refitted },
        }
    }

    fn group(&self, mut all: Vec<Moment<'a>>) -> Group<'a> {
        weigh_by_people(&mut all);
        let earlier = all.iter().copied().filter(|moment| self.split.is_earlier(moment)).collect();
        let later = all.iter().copied().filter(|moment| self.split.is_later(moment)).collect();
        Group { all, earlier, later }
    }
}

/// Steps each ridge up, or else down, for as long as the later examples gain by it.
fn best_ridge(earlier: &Examples<'_, '_>, later: &Examples<'_, '_>) -> Attempt {
    let turns: [fn(Ridge, f64) -> Ridge; 2] = [
        |ridge, by| Ridge { columns: ridge.columns * by, ..ridge },
        |ridge, by| Ridge { measures: ridge.measures * by, ..ridge },
    ];
    let mut best = attempt(earlier, later, FIRST_RIDGE, None);
    for turn in turns {
        for by in [RIDGE_STEP, 1.0 / RIDGE_STEP] {
            let before = best.later_loss;
            for _ in 0..MAX_RIDGE_STEPS {
                let next = attempt(earlier, later, turn(best.ridge, by), Some(&best));
                if next.later_loss > best.later_loss - NEGLIGIBLE {
                    break;
                }
                best = next;
            }
            if best.later_loss < before {
                break;
            }
        }
    }
    best
}

fn attempt(
    earlier: &Examples<'_, '_>,
    later: &Examples<'_, '_>,
    ridge: Ridge,
    near: Option<&Attempt>,
) -> Attempt {
    let coefficients = earlier.fit(ridge, near.map(|near| near.coefficients.as_slice()));
    let later_loss = later.loss(&coefficients);
    tracing::debug!(?ridge, later_loss, "fitted");
    Attempt { ridge, later_loss, coefficients }
}

fn total_loss(attempts: &[Attempt]) -> f64 {
    attempts.iter().map(|attempt| attempt.later_loss).sum()
}
