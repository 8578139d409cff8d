//! Chooses the ridge and the look-back on later examples, then fits again on all of them.

use super::fit::{Examples, Ridge};
use crate::domain::time::{DAY, Span};
use crate::learn::moments::{Moment, weigh_by_people};
use crate::learn::split::Split;
use crate::learn::study::Study;
use crate::model::linear::{Definition, Linear, Recipe};

/// The first paper's.
pub const LOOKBACKS: [Span; 5] =
    [Span(DAY), Span(3 * DAY), Span(5 * DAY), Span(7 * DAY), Span(14 * DAY)];
const FIRST_RIDGE: Ridge = Ridge { measures: 4.0, columns: 32.0 };
const RIDGE_STEP: f64 = 3.0;
const MAX_RIDGE_STEPS: usize = 5;
/// A gain in later log loss, in examples, that is not worth leaving a default for.
const NEGLIGIBLE: f64 = 0.2;

pub(super) struct Tuned {
    /// Fitted on the earlier examples alone, and levelled on all before the most recent ones.
    pub(super) early: Linear,
    pub(super) refitted: Linear,
}

pub(super) struct Tuner<'s, 'a> {
    pub(super) study: &'s Study<'a>,
    pub(super) goal: &'s str,
    pub(super) split: Split,
    pub(super) chooses_lookback: bool,
    /// The examples to choose by, when they are not the later part of those that are fitted.
    pub(super) judges: Option<Vec<Moment<'a>>>,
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
        let best = self.choose(&mut definition, &groups);
        let follows_drift = definition.recipe == Recipe::Moments;
        let (mut early, mut refitted) = (Vec::new(), Vec::new());
        for (group, Attempt { ridge, coefficients, .. }) in groups.iter().zip(best) {
            let mut known = group.all.clone();
            known.retain(|moment| self.split.most_recent().is_earlier(moment));
            early.push(self.examples(&definition, &known).weights(&coefficients, follows_drift));
            let all = self.examples(&definition, &group.all);
            refitted.push(all.weights(&all.fit(ridge, Some(&coefficients)), follows_drift));
        }
        Tuned {
            early: Linear { definition: definition.clone(), weights: early },
            refitted: Linear { definition, weights: refitted },
        }
    }

    /// Leaves the best look-back in `definition`, and returns each group's best attempt with it.
    fn choose(&self, definition: &mut Definition, groups: &[Group<'a>]) -> Vec<Attempt> {
        let mut best = Vec::new();
        for Group { earlier, later, .. } in groups {
            best.push(best_ridge(
                &self.examples(definition, earlier),
                &self.examples(definition, later),
            ));
            (self.progress)(0.5 * best.len() as f64 / groups.len() as f64);
        }
        let first = definition.lookback;
        let others = LOOKBACKS.into_iter().filter(|&other| self.chooses_lookback && other != first);
        for (index, lookback) in others.enumerate() {
            let other = Definition { lookback, ..definition.clone() };
            let again = |(Group { earlier, later, .. }, best): (&Group<'a>, &Attempt)| {
                attempt(
                    &self.examples(&other, earlier),
                    &self.examples(&other, later),
                    best.ridge,
                    Some(best),
                )
            };
            let attempts: Vec<_> = groups.iter().zip(&best).map(again).collect();
            if total_loss(&attempts) < total_loss(&best) - NEGLIGIBLE {
                (*definition, best) = (other, attempts);
            }
            (self.progress)(0.5 + 0.1 * (index + 1) as f64);
        }
        best
    }

    fn examples<'m>(&self, definition: &Definition, moments: &'m [Moment<'a>]) -> Examples<'m, 'a> {
        Examples::new(self.study, self.goal, definition, moments)
    }

    fn group(&self, mut all: Vec<Moment<'a>>) -> Group<'a> {
        weigh_by_people(&mut all);
        let earlier = all.iter().copied().filter(|moment| self.split.is_earlier(moment)).collect();
        let judges = self.judges.as_ref().unwrap_or(&all);
        let later = judges.iter().copied().filter(|moment| self.split.is_later(moment)).collect();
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
