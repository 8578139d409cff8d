//! The first paper's first experiment: the same model with different look-backs.

use super::predict::Scored;
use super::results::{LookbackCurve, LookbackPoint};
use super::test_set::TestSet;
use crate::learn::LOOKBACKS;
use crate::learn::intervals::{Draws, estimate};
use crate::learn::metrics::log_loss;
use crate::model::Kind;

/// For each person, the weight of their examples and their summed log loss at each look-back.
pub struct Losses(Vec<(f64, [f64; LOOKBACKS.len()])>);

impl Losses {
    pub fn new(test: &TestSet<'_>) -> Self {
        let mut people = vec![(0.0, [0.0; LOOKBACKS.len()]); test.people.len()];
        for example in &test.examples {
            people[example.person as usize].0 += test.weight(example);
        }
        Self(people)
    }

    /// `place` is an index into [`LOOKBACKS`].
    pub fn add(&mut self, place: usize, test: &TestSet<'_>, scored: &Scored, labels: &[bool]) {
        for prediction in test.predictions(&scored.probabilities, labels) {
            let loss = log_loss(prediction.probability, prediction.converts);
            self.0[prediction.person as usize].1[place] += prediction.weight * loss;
        }
    }

    pub fn curve(&self, kind: Kind, seed: u64) -> LookbackCurve {
        let means = self.means(Draws::ONCE);
        let best = (0..means.len()).min_by(|&a, &b| means[a].total_cmp(&means[b])).unwrap_or(0);
        let above_best = estimate(self.0.len(), seed, |draws| {
            let means = self.means(draws);
            means.map(|mean| mean - means[best])
        });
        let point = |place: usize| LookbackPoint {
            lookback: LOOKBACKS[place],
            log_loss: means[place],
            above_best: above_best[place],
        };
        LookbackCurve { kind, points: (0..means.len()).map(point).collect() }
    }

    fn means(&self, draws: Draws) -> [f64; LOOKBACKS.len()] {
        let (mut examples, mut sums) = (0.0, [0.0; LOOKBACKS.len()]);
        for (person, (weight, losses)) in (0..).zip(&self.0) {
            let times = draws.of(person);
            examples += times * weight;
            sums.iter_mut().zip(losses).for_each(|(sum, loss)| *sum += times * loss);
        }
        sums.map(|sum| sum / examples)
    }
}
