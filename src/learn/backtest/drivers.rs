//! The pages and features that move the scores of likely converters most.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::predict::Scored;
use super::results::Driver;
use super::test_set::{Example, TestSet};
use crate::model::Subject;

const EXPLAINED_EXAMPLES: f64 = 2000.0;
const LISTED: usize = 10;

/// The pages, sections and topics; then the features and actions.
pub fn drivers(test: &TestSet<'_>, scored: &Scored) -> [Vec<Driver>; 2] {
    let explain = |example: &&Example| {
        let model = &scored.folds[test.fold(example)];
        model.scorer.explain(&test.timeline(example), model.index).contributions
    };
    let explained: Vec<_> = likely_examples(test, scored).par_iter().map(explain).collect();
    let mut lists = [(); 2].map(|()| BTreeMap::<String, (f64, f64)>::new());
    for part in explained.into_iter().flatten() {
        let (list, name) = match part.kind {
            Subject::Page | Subject::Signal => (0, part.name),
            Subject::Section => (0, part.name + "*"),
            Subject::Feature | Subject::Action => (1, part.name),
        };
        let (sum, count) = lists[list].entry(name).or_default();
        *sum += f64::from(part.log_odds);
        *count += 1.0;
    }
    lists.map(strongest)
}

/// Examples at even steps of expected conversions. An even sample of users would explain the many
/// who never come back, and miss the basket.
fn likely_examples<'t>(test: &'t TestSet<'_>, scored: &Scored) -> Vec<&'t Example> {
    let examples = test.examples.iter().zip(&scored.probabilities);
    let expected = examples.map(|(example, chance)| (example, test.weight(example) * chance));
    let step = expected.clone().map(|(_, expected)| expected).sum::<f64>() / EXPLAINED_EXAMPLES;
    let (mut chosen, mut passed) = (Vec::new(), 0.0);
    for (example, expected) in expected {
        passed += expected;
        chosen.resize((passed / step) as usize, example);
    }
    chosen
}

/// Chooses by the total, so that a rare page cannot top the list, and orders by the mean.
fn strongest(sums: BTreeMap<String, (f64, f64)>) -> Vec<Driver> {
    let mut sums: Vec<_> = sums.into_iter().collect();
    sums.sort_by(|(_, (a, _)), (_, (b, _))| b.abs().total_cmp(&a.abs()));
    let driver = |(name, (sum, count))| Driver { name, log_odds: sum / count };
    let mut drivers: Vec<Driver> = sums.into_iter().take(LISTED).map(driver).collect();
    drivers.sort_by(|a, b| b.log_odds.total_cmp(&a.log_odds));
    drivers
}
