//! Where a probability stands among the users who were active when the model was trained.

use serde::{Deserialize, Serialize};

const STEPS: usize = 1000;

/// The probability in the middle of each thousandth of the active users, ascending.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Percentiles(Vec<f64>);

impl Percentiles {
    /// From each user's probability and the number of users that they stand for.
    pub fn from_scores(mut scores: Vec<(f64, f64)>) -> Self {
        scores.sort_by(|a, b| a.0.total_cmp(&b.0));
        let step = scores.iter().map(|score| score.1).sum::<f64>() / STEPS as f64;
        let (mut table, mut passed) = (Vec::with_capacity(STEPS), 0.0);
        for (probability, weight) in scores {
            passed += weight;
            while table.len() < STEPS && (table.len() as f64 + 0.5) * step < passed {
                table.push(probability);
            }
        }
        Self(table)
    }

    /// The share of those users, from 0 to 100, who scored lower than `probability`.
    pub fn of(&self, probability: f64) -> f64 {
        let lower = self.0.partition_point(|&step| step < probability);
        100.0 * lower as f64 / self.0.len().max(1) as f64
    }

    pub(super) fn is_valid(&self) -> bool {
        self.0.is_sorted() && self.0.iter().all(|step| (0.0..=1.0).contains(step))
    }
}
