//! Weighted ridge logistic regression by L-BFGS.
//!
//! It minimises `Σ weight × log loss + ½ Σ ridge × coefficient²`. The result does not depend on
//! the number of threads: rows are split by their count alone, and the parts are summed in order.

mod design;
mod scaling;

use std::cell::{Ref, RefCell};

use argmin::core::{CostFunction, Error, Executor, Gradient, State};
use argmin::solver::linesearch::MoreThuenteLineSearch;
use argmin::solver::quasinewton::LBFGS;
use rayon::prelude::*;

pub use self::design::{Design, Row, Target, class_weights};
use self::scaling::Scaling;

const MAX_ITERATIONS: u64 = 300;
const REMEMBERED_STEPS: usize = 12;
const MAX_PARTS: usize = 8;
const MIN_ROWS_PER_PART: usize = 8192;

/// The coefficients that minimise the objective to within about `tolerance`, found from `start`.
/// `ridge` and `start` have one entry for each column.
pub fn solve(design: &Design, ridge: &[f64], start: &[f64], tolerance: f64) -> Vec<f64> {
    let scaling = Scaling::around(start, design, ridge);
    let problem = Problem { design, ridge, start, scaling: &scaling, last: RefCell::default() };
    // The search fails only when it can make no step at all, and then the start is the answer.
    match search(problem, tolerance) {
        Ok(Some(step)) => scaling.coefficients(start, &step),
        _ => start.to_vec(),
    }
}

fn search(problem: Problem<'_>, tolerance: f64) -> Result<Option<Vec<f64>>, Error> {
    let origin = vec![0.0; problem.start.len()];
    // Under the scaling, what is left to gain is about half the squared gradient.
    let solver = LBFGS::new(MoreThuenteLineSearch::new(), REMEMBERED_STEPS)
        .with_tolerance_grad((2.0 * tolerance).sqrt())?;
    let result = Executor::new(problem, solver)
        .configure(|state| state.param(origin).max_iters(MAX_ITERATIONS))
        .run()?;
    Ok(result.state.get_best_param().cloned())
}

/// The objective and its gradient, in one pass over the examples.
pub fn objective(design: &Design, ridge: &[f64], coefficients: &[f64]) -> (f64, Vec<f64>) {
    let rows = design.targets().len();
    let part = rows.div_ceil(MAX_PARTS).max(MIN_ROWS_PER_PART);
    let sum_part = |index: usize| {
        let (mut total, mut gradient) = (0.0, vec![0.0; coefficients.len()]);
        for row in design.rows_in(index * part..rows.min((index + 1) * part)) {
            let (loss, slope) = row.target.loss_and_slope(row.dot(coefficients));
            let weight = f64::from(row.target.weight);
            total += weight * loss;
            row.add_to(&mut gradient, weight * slope);
        }
        (total, gradient)
    };
    let parts: Vec<_> = (0..rows.div_ceil(part)).into_par_iter().map(sum_part).collect();

    let mut gradient: Vec<f64> = ridge.iter().zip(coefficients).map(|(r, c)| r * c).collect();
    let mut total = gradient.iter().zip(coefficients).map(|(g, c)| g * c).sum::<f64>() / 2.0;
    for (loss, slopes) in parts {
        total += loss;
        gradient.iter_mut().zip(slopes).for_each(|(sum, slope)| *sum += slope);
    }
    (total, gradient)
}

struct Problem<'a> {
    design: &'a Design,
    ridge: &'a [f64],
    start: &'a [f64],
    scaling: &'a Scaling,
    /// argmin asks for the cost and the gradient of one point separately, and more than once.
    last: RefCell<Point>,
}

#[derive(Default)]
struct Point {
    step: Vec<f64>,
    cost: f64,
    gradient: Vec<f64>,
}

impl Problem<'_> {
    fn at(&self, step: &[f64]) -> Ref<'_, Point> {
        if self.last.borrow().step != step {
            let coefficients = self.scaling.coefficients(self.start, step);
            let (cost, mut gradient) = objective(self.design, self.ridge, &coefficients);
            self.scaling.rescale(&mut gradient);
            self.last.replace(Point { step: step.to_vec(), cost, gradient });
        }
        self.last.borrow()
    }
}

impl CostFunction for Problem<'_> {
    type Param = Vec<f64>;
    type Output = f64;

    fn cost(&self, step: &Vec<f64>) -> Result<f64, Error> {
        Ok(self.at(step).cost)
    }
}

impl Gradient for Problem<'_> {
    type Param = Vec<f64>;
    type Gradient = Vec<f64>;

    fn gradient(&self, step: &Vec<f64>) -> Result<Vec<f64>, Error> {
        Ok(self.at(step).gradient.clone())
    }
}
