//! One direction of the LSTM over one person's days, forwards and backwards.
//!
//! The four gates are, in order: input (`admit`), forget (`keep`), candidate and output (`emit`).

use fearless_simd::Simd;

use super::row::{Row, Vector, WIDTH, ZERO};

/// Rows in one direction's weights: four gates for each input and state element, then the biases.
pub const CELL_ROWS: usize = 4 * (2 * WIDTH + 1);
/// Where the forget gate's bias is among those rows.
pub const FORGET_BIAS_ROW: usize = 4 * 2 * WIDTH + 1;

/// How many steps' weight gradients are summed in one pass; so many fit the fastest cache.
const BLOCK_STEPS: usize = 48;
/// Smaller gradients are dropped before they decay into subnormal numbers, which are slow.
const NEGLIGIBLE: f32 = 1e-20;

type Gates = [Row; 4];

/// One direction's weights or their gradients, aligned so that no load spans two cache lines.
#[repr(align(64))]
pub struct Cell([Gates; 2 * WIDTH + 1]);

/// What one day's step computed, kept for the backward pass.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Step {
    /// The input and the previous state.
    sources: [Row; 2],
    /// The backward pass replaces these with their gradients.
    gates: Gates,
    memory: Row,
}

impl Cell {
    /// `rows` holds `CELL_ROWS` rows, or none for zeros.
    pub fn new(rows: &[Row]) -> Box<Self> {
        let mut cell = Box::new(Self([[ZERO; 4]; 2 * WIDTH + 1]));
        cell.0.as_flattened_mut()[..rows.len()].copy_from_slice(rows);
        cell
    }

    /// Replaces each input with the state after it.
    #[inline(always)]
    pub fn run<S: Simd>(&self, simd: S, rows: &mut [Row]) -> Vec<Step> {
        let mut steps = Vec::with_capacity(rows.len());
        let mut memory = Vector::splat(simd, 0.0);
        let mut step = Step { sources: [ZERO; 2], gates: [ZERO; 4], memory: ZERO };
        for row in rows {
            step.sources[0] = *row;
            let mut sums = load(simd, &self.0[2 * WIDTH]);
            for (&source, weights) in step.sources.as_flattened().iter().zip(&self.0) {
                sums = plus_scaled(sums, [source; 4], load(simd, weights));
            }
            let gates = [sums[0].sigmoid(), sums[1].sigmoid(), sums[2].tanh(), sums[3].sigmoid()];
            let [admit, keep, candidate, emit] = gates;
            memory = keep * memory + admit * candidate;
            store(gates, &mut step.gates);
            memory.store(&mut step.memory);
            steps.push(step);
            let state = emit * memory.tanh();
            state.store(row);
            state.store(&mut step.sources[1]);
        }
        steps
    }

    /// Each gate's input and state matrices transposed, as the backward pass reads them.
    fn transposed(&self) -> Box<Self> {
        let mut flipped = Self::new(&[]);
        for (source, gates) in self.0[..2 * WIDTH].iter().enumerate() {
            let (first, column) = (source - source % WIDTH, source % WIDTH);
            for (gate, weights) in gates.iter().enumerate() {
                for (target, &weight) in flipped.0[first..].iter_mut().zip(weights) {
                    target[gate][column] = weight;
                }
            }
        }
        flipped
    }
}

/// Backpropagation through time, which sums the weights' gradient over many people.
pub struct Backward {
    transposed: Box<Cell>,
    gradient: Box<Cell>,
    /// Steps that hold their gates' gradients, and are not yet in `gradient`.
    pending: Vec<Step>,
}

impl Backward {
    pub fn new(cell: &Cell) -> Self {
        Self { transposed: cell.transposed(), gradient: Cell::new(&[]), pending: Vec::new() }
    }

    /// Replaces the gradient of each step's state with the gradient of its input.
    #[inline(always)]
    pub fn run<S: Simd>(&mut self, simd: S, steps: &[Step], gradients: &mut [Row]) {
        if self.pending.len() >= BLOCK_STEPS {
            self.add_pending(simd);
        }
        let start = self.pending.len();
        self.pending.extend_from_slice(steps);
        let steps = &mut self.pending[start..];
        let (zero, one) = (Vector::splat(simd, 0.0), Vector::splat(simd, 1.0));
        let (mut d_memory, mut d_state) = (zero, zero);
        for (index, gradient) in gradients.iter_mut().enumerate().rev() {
            let old_memory = Vector::load(simd, steps[..index].last().map_or(&ZERO, |s| &s.memory));
            let step = &mut steps[index];
            let [admit, keep, candidate, emit] = load(simd, &step.gates);
            let squashed = Vector::load(simd, &step.memory).tanh();
            d_state = (d_state + Vector::load(simd, gradient)).flushed(NEGLIGIBLE);
            d_memory = d_memory + d_state * (emit * (one - squashed * squashed));
            let d_gates = [
                d_memory * (candidate * admit * (one - admit)),
                d_memory * (old_memory * keep * (one - keep)),
                d_memory * (admit * (one - candidate * candidate)),
                d_state * (squashed * emit * (one - emit)),
            ];
            store(d_gates, &mut step.gates);
            d_memory = (d_memory * keep).flushed(NEGLIGIBLE);
            d_state = through(simd, &self.transposed.0[WIDTH..2 * WIDTH], &step.gates);
            through(simd, &self.transposed.0[..WIDTH], &step.gates).store(gradient);
        }
    }

    /// The gradient of the weights, in the layout that `Cell::new` reads.
    #[inline(always)]
    pub fn finish<S: Simd>(mut self, simd: S) -> Vec<Row> {
        self.add_pending(simd);
        self.gradient.0.as_flattened().to_vec()
    }

    #[inline(always)]
    fn add_pending<S: Simd>(&mut self, simd: S) {
        for block in self.pending.chunks(BLOCK_STEPS) {
            for (index, gates) in self.gradient.0.iter_mut().enumerate() {
                let mut sums = load(simd, gates);
                for step in block {
                    // After the sources come the biases, whose source is always 1.
                    let source = *step.sources.as_flattened().get(index).unwrap_or(&1.0);
                    sums = plus_scaled(sums, [source; 4], load(simd, &step.gates));
                }
                store(sums, gates);
            }
        }
        self.pending.clear();
    }
}

/// The gates' gradient, carried back through a transposed matrix.
#[inline(always)]
fn through<S: Simd>(simd: S, transposed: &[Gates], d_gates: &Gates) -> Vector<S> {
    let mut sums = [Vector::splat(simd, 0.0); 4];
    for (i, weights) in (0..WIDTH).zip(transposed) {
        let scales = [d_gates[0][i], d_gates[1][i], d_gates[2][i], d_gates[3][i]];
        sums = plus_scaled(sums, scales, load(simd, weights));
    }
    (sums[0] + sums[1]) + (sums[2] + sums[3])
}

// These are written out, since `array::map` would not be inlined.

#[inline(always)]
fn load<S: Simd>(simd: S, [a, b, c, d]: &Gates) -> [Vector<S>; 4] {
    [Vector::load(simd, a), Vector::load(simd, b), Vector::load(simd, c), Vector::load(simd, d)]
}

#[inline(always)]
fn store<S: Simd>(vectors: [Vector<S>; 4], [a, b, c, d]: &mut Gates) {
    vectors[0].store(a);
    vectors[1].store(b);
    vectors[2].store(c);
    vectors[3].store(d);
}

#[inline(always)]
fn plus_scaled<S: Simd>(
    sums: [Vector<S>; 4],
    scales: [f32; 4],
    terms: [Vector<S>; 4],
) -> [Vector<S>; 4] {
    [
        sums[0].plus_scaled(scales[0], terms[0]),
        sums[1].plus_scaled(scales[1], terms[1]),
        sums[2].plus_scaled(scales[2], terms[2]),
        sums[3].plus_scaled(scales[3], terms[3]),
    ]
}
