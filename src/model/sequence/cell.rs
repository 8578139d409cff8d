//! One direction of the LSTM over one person's days, forwards and backwards.
//!
//! The four gates are, in order: input, forget, candidate, output.

use multiversion::multiversion;

use super::row::{Row, WIDTH, ZERO, add, add_scaled_four, row, sigmoid, tanh};

/// Rows in one direction's weights: four gates for each input and state element, then the biases.
pub const CELL_ROWS: usize = 4 * (2 * WIDTH + 1);
/// Where the forget gate's bias is among those rows.
pub const FORGET_BIAS_ROW: usize = 4 * 2 * WIDTH + 1;

/// How many steps' weight gradients are summed in one pass; so many fit the fastest cache.
const BLOCK_STEPS: usize = 32;
/// Smaller gradients are dropped before they decay into subnormal numbers, which are slow.
const NEGLIGIBLE: f32 = 1e-20;

type Gates = [Row; 4];

/// One direction's weights or their gradients, aligned so that no load spans two cache lines.
#[repr(align(64))]
pub struct Cell([Gates; 2 * WIDTH + 1]);

/// What one day's step computed, kept for the backward pass.
#[repr(align(64))]
pub struct Step {
    input: Row,
    gates: Gates,
    memory: Row,
    pub state: Row,
}

/// One step's share of the weights' gradient: its input and previous state, times `gates`.
#[repr(align(64))]
struct Share {
    sources: [Row; 2],
    gates: Gates,
}

impl Cell {
    /// `rows` holds `CELL_ROWS` rows, or none for zeros.
    pub fn new(rows: &[Row]) -> Box<Self> {
        let mut cell = Box::new(Self([[ZERO; 4]; 2 * WIDTH + 1]));
        cell.0.as_flattened_mut()[..rows.len()].copy_from_slice(rows);
        cell
    }

    /// The steps for `inputs`, taken in their order.
    pub fn run(&self, inputs: &[Row]) -> Vec<Step> {
        run(self, inputs)
    }

    /// Each gate's input and state matrices transposed, as the backward pass reads them.
    fn transposed(&self) -> Box<Self> {
        let mut flipped = Self::new(&[]);
        for (source, gates) in flipped.0[..2 * WIDTH].iter_mut().enumerate() {
            let (first, column) = (source - source % WIDTH, source % WIDTH);
            *gates = [0, 1, 2, 3].map(|gate| row(|i| self.0[first + i][gate][column]));
        }
        flipped
    }
}

/// Backpropagation through time, which sums the weights' gradient over many people.
pub struct Backward {
    transposed: Box<Cell>,
    gradient: Box<Cell>,
    pending: Vec<Share>,
}

impl Backward {
    pub fn new(cell: &Cell) -> Self {
        Self {
            transposed: cell.transposed(),
            gradient: Cell::new(&[]),
            pending: Vec::with_capacity(BLOCK_STEPS),
        }
    }

    /// Replaces the gradient of each step's state with the gradient of its input.
    pub fn run(&mut self, steps: &[Step], gradients: &mut [Row]) {
        run_backward(self, steps, gradients);
    }

    /// The gradient of the weights, in the layout that `Cell::new` reads.
    pub fn finish(mut self) -> Vec<Row> {
        add_shares(&mut self.gradient, &self.pending);
        self.gradient.0.as_flattened().to_vec()
    }
}

#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn run(cell: &Cell, inputs: &[Row]) -> Vec<Step> {
    let mut steps = Vec::with_capacity(inputs.len());
    let (mut memory, mut state) = (ZERO, ZERO);
    for input in inputs {
        let mut sums = cell.0[2 * WIDTH];
        for (&value, weights) in [*input, state].as_flattened().iter().zip(&cell.0) {
            add_scaled_four(&mut sums, [value; 4], weights.each_ref());
        }
        let [admit, keep, candidate, emit] = &sums;
        let gates = [sigmoid(admit), sigmoid(keep), tanh(candidate), sigmoid(emit)];
        let [admit, keep, candidate, emit] = &gates;
        memory = row(|i| keep[i] * memory[i] + admit[i] * candidate[i]);
        let squashed = tanh(&memory);
        state = row(|i| emit[i] * squashed[i]);
        steps.push(Step { input: *input, gates, memory, state });
    }
    steps
}

#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn run_backward(backward: &mut Backward, steps: &[Step], gradients: &mut [Row]) {
    let (mut d_memory, mut d_state) = (ZERO, ZERO);
    for (index, (step, gradient)) in steps.iter().zip(gradients).enumerate().rev() {
        let (old_memory, old_state) = match steps[..index].last() {
            Some(before) => (&before.memory, &before.state),
            None => (&ZERO, &ZERO),
        };
        let [admit, keep, candidate, emit] = &step.gates;
        let squashed = tanh(&step.memory);
        d_state = significant(row(|i| d_state[i] + gradient[i]));
        d_memory = row(|i| d_memory[i] + d_state[i] * emit[i] * (1.0 - squashed[i] * squashed[i]));
        let gates = [
            row(|i| d_memory[i] * candidate[i] * admit[i] * (1.0 - admit[i])),
            row(|i| d_memory[i] * old_memory[i] * keep[i] * (1.0 - keep[i])),
            row(|i| d_memory[i] * admit[i] * (1.0 - candidate[i] * candidate[i])),
            row(|i| d_state[i] * squashed[i] * emit[i] * (1.0 - emit[i])),
        ];
        d_memory = significant(row(|i| d_memory[i] * keep[i]));
        *gradient = through(&backward.transposed.0[..WIDTH], &gates);
        d_state = through(&backward.transposed.0[WIDTH..2 * WIDTH], &gates);

        let sources = [step.input, *old_state];
        backward.pending.push(Share { sources, gates });
        if backward.pending.len() == BLOCK_STEPS {
            add_shares(&mut backward.gradient, &backward.pending);
            backward.pending.clear();
        }
    }
}

#[inline(always)]
fn significant(d: Row) -> Row {
    row(|i| if d[i].abs() < NEGLIGIBLE { 0.0 } else { d[i] })
}

/// The gates' gradient, carried back through a transposed matrix.
#[inline(always)]
fn through(transposed: &[Gates], gates: &Gates) -> Row {
    let mut sums = [ZERO; 4];
    for (i, weights) in (0..WIDTH).zip(transposed) {
        let scales = [gates[0][i], gates[1][i], gates[2][i], gates[3][i]];
        add_scaled_four(&mut sums, scales, weights.each_ref());
    }
    row(|i| (sums[0][i] + sums[1][i]) + (sums[2][i] + sums[3][i]))
}

#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn add_shares(gradient: &mut Cell, shares: &[Share]) {
    let [weights @ .., biases] = &mut gradient.0;
    for (source, gates) in weights.iter_mut().enumerate() {
        let mut sums = *gates;
        for share in shares {
            let value = share.sources.as_flattened()[source];
            add_scaled_four(&mut sums, [value; 4], share.gates.each_ref());
        }
        *gates = sums;
    }
    for share in shares {
        for (bias, gate) in biases.iter_mut().zip(&share.gates) {
            add(bias, gate);
        }
    }
}
