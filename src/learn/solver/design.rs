//! The examples that the solver fits, as a matrix: a few dense columns, then many sparse ones.

use std::ops::Range;

/// What is known of an example besides its features.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    pub converts: bool,
    /// How many examples this one stands for.
    pub weight: f32,
    /// Log-odds added to the prediction, with no coefficient to fit.
    pub offset: f32,
}

/// A matrix of examples. Coefficients are ordered as its columns are: dense, then sparse.
#[derive(Clone, Debug)]
pub struct Design {
    dense_width: usize,
    sparse_width: usize,
    dense: Vec<f32>,
    cells: Vec<(u32, f32)>,
    /// Row `i` owns `cells[bounds[i]..bounds[i + 1]]`.
    bounds: Vec<usize>,
    targets: Vec<Target>,
}

/// One example.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub dense: &'a [f32],
    /// Sparse columns, counted from the first sparse one, and their values.
    pub cells: &'a [(u32, f32)],
    pub target: Target,
}

impl Design {
    pub fn new(dense_width: usize, sparse_width: usize) -> Self {
        Self {
            dense_width,
            sparse_width,
            dense: Vec::new(),
            cells: Vec::new(),
            bounds: vec![0],
            targets: Vec::new(),
        }
    }

    pub fn push(&mut self, row: Row<'_>) {
        assert_eq!(row.dense.len(), self.dense_width);
        self.dense.extend_from_slice(row.dense);
        self.cells.extend_from_slice(row.cells);
        self.bounds.push(self.cells.len());
        self.targets.push(row.target);
    }

    pub fn dense_width(&self) -> usize {
        self.dense_width
    }

    pub fn width(&self) -> usize {
        self.dense_width + self.sparse_width
    }

    pub fn targets(&self) -> &[Target] {
        &self.targets
    }

    /// The weighted mean of each dense column.
    pub fn dense_means(&self) -> Vec<f64> {
        let total: f64 = self.targets.iter().map(|target| f64::from(target.weight)).sum();
        let mut means = vec![0.0; self.dense_width];
        for row in self.rows() {
            Row { cells: &[], ..row }.add_to(&mut means, f64::from(row.target.weight) / total);
        }
        means
    }

    pub fn rows(&self) -> impl Iterator<Item = Row<'_>> {
        self.rows_in(0..self.targets.len())
    }

    pub(super) fn rows_in(&self, range: Range<usize>) -> impl Iterator<Item = Row<'_>> {
        range.map(|i| Row {
            dense: &self.dense[i * self.dense_width..][..self.dense_width],
            cells: &self.cells[self.bounds[i]..self.bounds[i + 1]],
            target: self.targets[i],
        })
    }
}

impl Row<'_> {
    /// The predicted log-odds, without the offset.
    #[inline]
    pub fn dot(&self, coefficients: &[f64]) -> f64 {
        let (dense, sparse) = coefficients.split_at(self.dense.len());
        // Four running sums, because one would make every addition wait for the last.
        let mut sums = [0.0; 4];
        for (values, weights) in self.dense.chunks(4).zip(dense.chunks(4)) {
            for ((sum, &value), weight) in sums.iter_mut().zip(values).zip(weights) {
                *sum += f64::from(value) * weight;
            }
        }
        let cells = self.cells.iter();
        let rest: f64 =
            cells.map(|&(column, value)| f64::from(value) * sparse[column as usize]).sum();
        sums.iter().sum::<f64>() + rest
    }

    /// Adds `factor` times this row to `total`.
    #[inline]
    pub(super) fn add_to(&self, total: &mut [f64], factor: f64) {
        let (dense, sparse) = total.split_at_mut(self.dense.len());
        for (sum, &value) in dense.iter_mut().zip(self.dense) {
            *sum += factor * f64::from(value);
        }
        for &(column, value) in self.cells {
            sparse[column as usize] += factor * f64::from(value);
        }
    }
}

impl Target {
    /// For fitting a correction to `logit`.
    pub fn shifted(self, logit: f32) -> Self {
        Self { offset: self.offset + logit, ..self }
    }

    /// The log loss of predicting `logit` before the offset, and its derivative. Not weighted.
    #[inline]
    pub fn loss_and_slope(&self, logit: f64) -> (f64, f64) {
        let logit = logit + f64::from(self.offset);
        let label = f64::from(u8::from(self.converts));
        let small = (-logit.abs()).exp();
        let probability = if logit >= 0.0 { 1.0 } else { small } / (1.0 + small);
        (logit.max(0.0) - label * logit + (1.0 + small).ln(), probability - label)
    }
}

/// The weight of the targets that do not convert, and of those that do.
pub fn class_weights(targets: impl Iterator<Item = Target>) -> [f64; 2] {
    let mut sums = [0.0; 2];
    targets.for_each(|target| sums[usize::from(target.converts)] += f64::from(target.weight));
    sums
}
