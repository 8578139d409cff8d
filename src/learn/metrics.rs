//! How well predictions match what happened.
//!
//! Every measure takes weights and treats equal probabilities as one threshold, as scikit-learn
//! does. A measure that the data leaves undefined, such as AUC without a converter, is NaN.

use serde::Serialize;

use super::intervals::Draws;
use super::solver::Target;

/// One probability beside its outcome.
#[derive(Clone, Copy, Debug)]
pub struct Prediction {
    pub probability: f64,
    pub converts: bool,
    /// How many examples this one stands for after sampling.
    pub weight: f64,
    /// Whose example it is, counted from 0. Resampling keeps a person's examples together.
    pub person: u32,
}

impl Prediction {
    /// Of person 0, which will do where nothing is resampled.
    pub(super) fn of(target: Target, probability: f64) -> Self {
        Self { probability, converts: target.converts, weight: target.weight.into(), person: 0 }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Metrics {
    pub auc: f64,
    pub average_precision: f64,
    pub log_loss: f64,
    /// The mean probability.
    pub predicted: f64,
    /// The share of examples that convert.
    pub observed: f64,
}

impl Metrics {
    pub fn predicted_over_observed(&self) -> f64 {
        self.predicted / self.observed
    }

    /// The log loss of giving every example the observed rate.
    pub fn constant_log_loss(&self) -> f64 {
        let rate = self.observed;
        rate * log_loss(rate, true) + (1.0 - rate) * log_loss(rate, false)
    }
}

/// What a segment holds: its size and the converters in it, out of all converters.
#[derive(Clone, Copy, Debug, Default)]
pub struct Catch {
    pub reach: f64,
    pub caught: f64,
    pub converters: f64,
}

impl Catch {
    pub fn precision(&self) -> f64 {
        share(self.caught, self.reach)
    }

    pub fn recall(&self) -> f64 {
        share(self.caught, self.converters)
    }

    pub fn f_measure(&self) -> f64 {
        share(2.0 * self.caught, self.reach + self.converters)
    }
}

/// The examples at or above one probability.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Gain {
    /// Their share of all examples.
    pub reach: f64,
    pub precision: f64,
    pub recall: f64,
    pub min_probability: f64,
}

/// Examples with similar probabilities, and how often they converted.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Bin {
    pub examples: f64,
    pub predicted: f64,
    pub observed: f64,
}

/// Predictions from the most to the least likely, so that each measure is one pass.
pub struct Ranking {
    rows: Vec<Row>,
    /// The few that convert, so that a segment can be judged without a pass over all rows.
    converting: Vec<Prediction>,
}

struct Row {
    prediction: Prediction,
    loss: f64,
}

/// Weighted sums over some examples.
#[derive(Clone, Copy, Default)]
struct Sums {
    examples: f64,
    converters: f64,
    expected: f64,
    loss: f64,
}

impl Sums {
    fn plus(self, other: Self) -> Self {
        Self {
            examples: self.examples + other.examples,
            converters: self.converters + other.converters,
            expected: self.expected + other.expected,
            loss: self.loss + other.loss,
        }
    }
}

impl Ranking {
    pub fn new(predictions: impl IntoIterator<Item = Prediction>) -> Self {
        let row = |prediction: Prediction| Row {
            prediction,
            loss: log_loss(prediction.probability, prediction.converts),
        };
        let mut rows: Vec<Row> = predictions.into_iter().map(row).collect();
        rows.sort_by(|a, b| f64::total_cmp(&b.prediction.probability, &a.prediction.probability));
        let converting = rows.iter().map(|row| row.prediction).filter(|one| one.converts).collect();
        Self { rows, converting }
    }

    /// The most likely first.
    pub fn predictions(&self) -> impl Iterator<Item = Prediction> {
        self.rows.iter().map(|row| row.prediction)
    }

    /// The weight of the examples that convert.
    pub fn converters(&self, draws: Draws) -> f64 {
        self.converting.iter().map(|one| one.weight * draws.of(one.person)).sum()
    }

    /// The measures when each person counts as often as `draws` says.
    pub fn metrics(&self, draws: Draws) -> Metrics {
        let (mut above, mut ordered_pairs, mut precisions) = (Sums::default(), 0.0, 0.0);
        for (_, tie) in self.ties(draws) {
            ordered_pairs +=
                (tie.examples - tie.converters) * (above.converters + tie.converters / 2.0);
            above = above.plus(tie);
            if tie.converters > 0.0 {
                precisions += tie.converters * above.converters / above.examples;
            }
        }
        Metrics {
            auc: ordered_pairs / (above.converters * (above.examples - above.converters)),
            average_precision: precisions / above.converters,
            log_loss: above.loss / above.examples,
            predicted: above.expected / above.examples,
            observed: above.converters / above.examples,
        }
    }

    /// The `reach` most likely examples. A tie at the edge gives its converters pro rata.
    pub fn top(&self, reach: f64, draws: Draws) -> Catch {
        let mut catch = Catch { converters: self.converters(draws), ..Catch::default() };
        for (_, tie) in self.ties(draws) {
            let taken = tie.examples.min(reach - catch.reach);
            catch.reach += taken;
            catch.caught += tie.converters * share(taken, tie.examples);
            if taken < tie.examples {
                break;
            }
        }
        catch
    }

    /// The lowest probability among the `reach` most likely examples.
    pub fn threshold(&self, reach: f64) -> f64 {
        let (mut taken, mut lowest) = (0.0, f64::NAN);
        for (probability, tie) in self.ties(Draws::ONCE) {
            (taken, lowest) = (taken + tie.examples, probability);
            if taken >= reach {
                break;
            }
        }
        lowest
    }

    /// What the top share `reach` (0 to 1) of the examples catches.
    pub fn gain(&self, reach: f64) -> Gain {
        let examples = reach * self.total().examples;
        let catch = self.top(examples, Draws::ONCE);
        Gain {
            reach,
            precision: catch.precision(),
            recall: catch.recall(),
            min_probability: self.threshold(examples),
        }
    }

    /// At most `bins` bins, least likely first, that each expect about as many conversions.
    /// Bins of equal size would put nearly all of a rare goal's conversions into one.
    pub fn calibration(&self, bins: usize) -> Vec<Bin> {
        let step = self.total().expected / bins as f64;
        let mut sums = vec![Sums::default(); bins];
        let mut expected = 0.0;
        for (_, tie) in self.ties(Draws::ONCE) {
            let index = ((expected / step) as usize).min(bins.saturating_sub(1));
            if let Some(bin) = sums.get_mut(index) {
                *bin = bin.plus(tie);
            }
            expected += tie.expected;
        }
        let filled = sums.iter().rev().filter(|bin| bin.examples > 0.0);
        filled
            .map(|bin| Bin {
                examples: bin.examples,
                predicted: bin.expected / bin.examples,
                observed: bin.converters / bin.examples,
            })
            .collect()
    }

    fn total(&self) -> Sums {
        let ties = self.ties(Draws::ONCE);
        ties.fold(Sums::default(), |total, (_, tie)| total.plus(tie))
    }

    /// Each distinct probability, from the highest, with the sums of its examples.
    fn ties(&self, draws: Draws) -> impl Iterator<Item = (f64, Sums)> {
        let sums = move |Row { prediction, loss }: &Row| {
            let weight = prediction.weight * draws.of(prediction.person);
            Sums {
                examples: weight,
                converters: if prediction.converts { weight } else { 0.0 },
                expected: weight * prediction.probability,
                loss: weight * loss,
            }
        };
        self.rows.chunk_by(|a, b| a.prediction.probability == b.prediction.probability).map(
            move |tie| {
                let total = tie.iter().map(sums).fold(Sums::default(), Sums::plus);
                (tie[0].prediction.probability, total)
            },
        )
    }
}

/// One example's log loss. A certain, wrong answer costs much, but not infinitely much.
pub fn log_loss(probability: f64, converts: bool) -> f64 {
    let given = if converts { probability } else { 1.0 - probability };
    -given.clamp(f64::EPSILON, 1.0 - f64::EPSILON).ln()
}

/// An empty segment has a precision of 0, as in scikit-learn.
fn share(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { part / whole } else { 0.0 }
}
