//! Arithmetic on fixed-width rows, written so that the compiler keeps them in vector registers.
//!
//! Everything here is inlined into callers that are compiled once per instruction set. Sums keep
//! their written order and nothing is fused, so every instruction set gives the same bits.

use std::f32::consts::{LN_2, LOG2_E};

/// The width of a signal's embedding, of a state and of the hidden layer.
pub const WIDTH: usize = 32;

pub type Row = [f32; WIDTH];

pub const ZERO: Row = [0.0; WIDTH];

/// The row whose element `i` is `element(i)`.
#[inline(always)]
pub fn row(element: impl Fn(usize) -> f32) -> Row {
    let mut row = ZERO;
    for (i, value) in row.iter_mut().enumerate() {
        *value = element(i);
    }
    row
}

#[inline(always)]
pub fn add(sum: &mut Row, term: &Row) {
    *sum = row(|i| sum[i] + term[i]);
}

#[inline(always)]
pub fn add_scaled(sum: &mut Row, scale: f32, term: &Row) {
    *sum = row(|i| sum[i] + scale * term[i]);
}

/// Four weighted sums at once: one alone would wait on its own additions.
#[inline(always)]
pub fn add_scaled_four(sums: &mut [Row; 4], scales: [f32; 4], terms: [&Row; 4]) {
    add_scaled(&mut sums[0], scales[0], terms[0]);
    add_scaled(&mut sums[1], scales[1], terms[1]);
    add_scaled(&mut sums[2], scales[2], terms[2]);
    add_scaled(&mut sums[3], scales[3], terms[3]);
}

/// The sum of a row's elements, folded in halves.
#[inline(always)]
pub fn total(mut row: Row) -> f32 {
    for half in [16, 8, 4, 2, 1] {
        for i in 0..half {
            row[i] += row[i + half];
        }
    }
    row[0]
}

/// `e^x` to about six digits, and constant beyond ±30. Unlike `f32::exp`, it vectorises.
#[inline(always)]
pub fn exp(x: f32) -> f32 {
    // Adding 1.5 × 2²³ rounds to an integer and leaves that integer in the low bits.
    const ROUNDER: f32 = 12_582_912.0;
    let x = x.clamp(-30.0, 30.0);
    let rounded = x * LOG2_E + ROUNDER;
    let power_of_two = f32::from_bits(rounded.to_bits().wrapping_add(127) << 23);
    let r = x - (rounded - ROUNDER) * LN_2;
    let square = r * r;
    let tail = (0.5 + r * (1.0 / 6.0)) + square * (1.0 / 24.0 + r * (1.0 / 120.0));
    power_of_two * ((1.0 + r) + square * tail)
}

#[inline(always)]
pub fn sigmoid(x: &Row) -> Row {
    row(|i| 1.0 / (1.0 + exp(-x[i])))
}

#[inline(always)]
pub fn tanh(x: &Row) -> Row {
    row(|i| 2.0 / (1.0 + exp(-2.0 * x[i])) - 1.0)
}
