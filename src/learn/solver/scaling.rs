//! A change of variables under which the objective is about equally curved in every direction.
//!
//! Dense features are strongly correlated and page frequencies span orders of magnitude, so plain
//! L-BFGS needs hundreds of passes. With the curvature written as `L Lᵀ` (whole for the dense
//! columns, diagonal for the sparse ones), the solver moves `Lᵀ × coefficients` and needs tens.

use super::Design;

/// Keeps the factor defined for a column that is constant, or a copy of another.
const MIN_CURVATURE: f64 = 1e-6;

pub(super) struct Scaling {
    /// The dense block of `L`; row `i` has `i + 1` entries.
    triangle: Vec<Vec<f64>>,
    diagonal: Vec<f64>,
}

impl Scaling {
    pub(super) fn around(start: &[f64], design: &Design, ridge: &[f64]) -> Self {
        let (dense_ridge, sparse_ridge) = ridge.split_at(design.dense_width());
        let mut triangle: Vec<Vec<f64>> = (1..=dense_ridge.len()).map(|n| vec![0.0; n]).collect();
        let mut diagonal = sparse_ridge.to_vec();
        for row in design.rows() {
            let (_, slope) = row.target.loss_and_slope(row.dot(start));
            // Halfway between the curvature here and the squared error, which is |slope| / 2.
            // Far from the optimum the second tells better where the curvature will end up.
            let curvature = f64::from(row.target.weight) * slope.abs() / 2.0;
            for (line, &left) in triangle.iter_mut().zip(row.dense) {
                let factor = curvature * f64::from(left);
                for (sum, &right) in line.iter_mut().zip(row.dense) {
                    *sum += factor * f64::from(right);
                }
            }
            for &(column, value) in row.cells {
                diagonal[column as usize] += curvature * f64::from(value * value);
            }
        }
        for (i, line) in triangle.iter_mut().enumerate() {
            line[i] += dense_ridge[i];
        }
        cholesky(&mut triangle);
        for value in &mut diagonal {
            *value = value.max(MIN_CURVATURE).sqrt();
        }
        Self { triangle, diagonal }
    }

    /// The coefficients reached by the solver's `step` from `start`.
    pub(super) fn coefficients(&self, start: &[f64], step: &[f64]) -> Vec<f64> {
        let mut moved = step.to_vec();
        for (i, line) in self.triangle.iter().enumerate().rev() {
            moved[i] /= line[i];
            for j in 0..i {
                moved[j] -= line[j] * moved[i];
            }
        }
        self.scale_sparse(&mut moved);
        moved.iter().zip(start).map(|(step, start)| start + step).collect()
    }

    /// Turns a gradient by coefficient into one by the solver's variables.
    pub(super) fn rescale(&self, gradient: &mut [f64]) {
        for (i, line) in self.triangle.iter().enumerate() {
            gradient[i] = (gradient[i] - dot(&line[..i], gradient)) / line[i];
        }
        self.scale_sparse(gradient);
    }

    fn scale_sparse(&self, values: &mut [f64]) {
        for (value, scale) in values[self.triangle.len()..].iter_mut().zip(&self.diagonal) {
            *value /= scale;
        }
    }
}

/// Replaces the lower half of a symmetric matrix by its Cholesky factor.
fn cholesky(triangle: &mut [Vec<f64>]) {
    for i in 0..triangle.len() {
        let (done, rest) = triangle.split_at_mut(i);
        let line = &mut rest[0];
        for (j, above) in done.iter().enumerate() {
            line[j] = (line[j] - dot(&line[..j], above)) / above[j];
        }
        line[i] = (line[i] - dot(&line[..i], line)).max(MIN_CURVATURE).sqrt();
    }
}

fn dot(left: &[f64], right: &[f64]) -> f64 {
    left.iter().zip(right).map(|(a, b)| a * b).sum()
}
