//! Fits a linear SVM: the squared hinge loss with both classes weighted equally, by coordinate
//! descent on the dual (Hsieh and others, 2008).

use rand::Rng;
use rand::seq::SliceRandom;

use super::example::{Example, targets};
use crate::learn::intervals::Draws;
use crate::learn::metrics::{Prediction, Ranking};
use crate::learn::solver::{self, Design, class_weights, solve};
use crate::model::curves::sigmoid;
use crate::model::sequence::Svm;

/// The costs to choose from, for all examples together. Each fit starts from the one before.
const COSTS: [f64; 8] = [0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 300.0, 1000.0];
const MAX_PASSES: usize = 50;
/// A fit ends when no example's margin is further than this from where it should be.
const TOLERANCE: f32 = 0.01;
/// On the intercept, and on the slope's distance from 1.
const PLATT_RIDGE: [f64; 2] = [0.01, 0.5];

struct Row {
    seen: Vec<u32>,
    /// 1 for a converter, else -1.
    sign: f32,
    /// Its share of the loss.
    share: f64,
    dual: f32,
}

/// The SVM, among those of each cost, that ranks `checks` best, Platt-scaled on them.
pub fn fit(signals: usize, examples: &[Example], checks: &[Example], rng: &mut impl Rng) -> Svm {
    let totals = class_weights(targets(examples, 0));
    let row = |example: &Example| {
        let target = example.targets[0];
        Row {
            seen: example.input.ever_seen(),
            sign: if target.converts { 1.0 } else { -1.0 },
            share: f64::from(target.weight) / (2.0 * totals[usize::from(target.converts)]),
            dual: 0.0,
        }
    };
    let mut rows: Vec<_> = examples.iter().map(row).collect();
    let mut svm = Svm { weights: vec![0.0; signals], bias: 0.0 };
    let mut best: Option<(Svm, f64)> = None;
    for cost in COSTS {
        for _ in 0..MAX_PASSES {
            rows.shuffle(rng);
            if improve(&mut svm, &mut rows, cost) < TOLERANCE {
                break;
            }
        }
        let auc = auc(&svm, checks);
        if best.as_ref().is_none_or(|&(_, best)| auc > best) {
            best = Some((svm.clone(), auc));
        }
    }
    platt_scaled(best.map_or(svm, |(svm, _)| svm), checks)
}

/// Turns margins into log-odds. With few converters to go by, the slope stays near 1.
fn platt_scaled(mut svm: Svm, examples: &[Example]) -> Svm {
    let mut design = Design::new(2, 0);
    for example in examples {
        let margin = svm.margin(&example.input.ever_seen());
        let target = example.targets[0].shifted(margin);
        design.push(solver::Row { dense: &[1.0, margin], cells: &[], target });
    }
    let line = solve(&design, &PLATT_RIDGE, &[0.0; 2], 1e-4);
    let slope = 1.0 + line[1] as f32;
    svm.weights.iter_mut().for_each(|weight| *weight *= slope);
    svm.bias = slope * svm.bias + line[0] as f32;
    svm
}

/// One pass over the rows. Returns the largest fault that it met.
fn improve(svm: &mut Svm, rows: &mut [Row], cost: f64) -> f32 {
    let mut largest = 0.0_f32;
    for row in rows {
        let softness = (0.5 / (cost * row.share)) as f32;
        let slope = row.sign * svm.margin(&row.seen) - 1.0 + softness * row.dual;
        let curvature = row.seen.len() as f32 + 1.0 + softness;
        let change = (-slope / curvature).max(-row.dual);
        row.dual += change;
        svm.bias += row.sign * change;
        for &signal in &row.seen {
            svm.weights[signal as usize] += row.sign * change;
        }
        largest = largest.max((change * curvature).abs());
    }
    largest
}

fn auc(svm: &Svm, examples: &[Example]) -> f64 {
    let predictions = examples.iter().map(|example| {
        Prediction::of(example.targets[0], sigmoid(svm.margin(&example.input.ever_seen()).into()))
    });
    Ranking::new(predictions).metrics(Draws::ONCE).auc
}
