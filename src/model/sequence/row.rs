//! Rows of numbers, and arithmetic on them in vector registers.
//!
//! `fearless_simd::dispatch!` picks the instruction set at run time, so the binary is portable.
//! Whatever runs under it must be inlined, or it is compiled for the oldest instruction set.

use std::f32::consts::{LN_2, LOG2_E};
use std::ops::{Add, Mul, Sub};

use fearless_simd::f32x16;
use fearless_simd::prelude::*;

/// The width of a signal's embedding, of a state and of the hidden layer.
pub const WIDTH: usize = 32;

pub type Row = [f32; WIDTH];

pub const ZERO: Row = [0.0; WIDTH];

/// A row in registers.
#[derive(Clone, Copy)]
pub struct Vector<S: Simd>(f32x16<S>, f32x16<S>);

impl<S: Simd> Vector<S> {
    #[inline(always)]
    pub fn load(simd: S, row: &Row) -> Self {
        let (low, high) = row.split_at(WIDTH / 2);
        Self(f32x16::from_slice(simd, low), f32x16::from_slice(simd, high))
    }

    #[inline(always)]
    pub fn splat(simd: S, value: f32) -> Self {
        Self(f32x16::splat(simd, value), f32x16::splat(simd, value))
    }

    #[inline(always)]
    pub fn store(self, row: &mut Row) {
        let (low, high) = row.split_at_mut(WIDTH / 2);
        self.0.store_slice(low);
        self.1.store_slice(high);
    }

    #[inline(always)]
    pub fn add_to(self, row: &mut Row) {
        (Self::load(self.0.simd, row) + self).store(row);
    }

    /// `self + scale × other`.
    #[inline(always)]
    pub fn plus_scaled(self, scale: f32, other: Self) -> Self {
        Self(other.0.mul_add(scale, self.0), other.1.mul_add(scale, self.1))
    }

    #[inline(always)]
    pub fn total(self) -> f32 {
        (self.0 + self.1).reduce_sum()
    }

    #[inline(always)]
    pub fn exp(self) -> Self {
        Self(exp(self.0), exp(self.1))
    }

    #[inline(always)]
    pub fn sigmoid(self) -> Self {
        Self(1.0 / (1.0 + exp(-self.0)), 1.0 / (1.0 + exp(-self.1)))
    }

    #[inline(always)]
    pub fn tanh(self) -> Self {
        let half = (self + self).sigmoid();
        half + half - Self::splat(self.0.simd, 1.0)
    }

    /// Zero where smaller than `limit`.
    #[inline(always)]
    pub fn flushed(self, limit: f32) -> Self {
        let zero = f32x16::splat(self.0.simd, 0.0);
        let (low, high) = (self.0.abs().simd_lt(limit), self.1.abs().simd_lt(limit));
        Self(low.select(zero, self.0), high.select(zero, self.1))
    }
}

macro_rules! elementwise {
    ($operator:ident, $method:ident) => {
        impl<S: Simd> $operator for Vector<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(self.0.$method(other.0), self.1.$method(other.1))
            }
        }
    };
}

elementwise!(Add, add);
elementwise!(Sub, sub);
elementwise!(Mul, mul);

/// `e^x` to about six digits, and constant beyond ±30.
#[inline(always)]
fn exp<S: Simd>(x: f32x16<S>) -> f32x16<S> {
    // Adding 1.5 × 2²³ rounds to an integer and leaves that integer in the low bits.
    const ROUNDER: f32 = 12_582_912.0;
    let x = x.max(-30.0).min(30.0);
    let rounded = x.mul_add(LOG2_E, ROUNDER);
    let power_of_two = f32x16::from_bits((rounded.to_bits() + 127) << 23);
    let r = (rounded - ROUNDER).mul_add(-LN_2, x);
    let square = r * r;
    let tail = square.mul_add(r.mul_add(1.0 / 120.0, 1.0 / 24.0), r.mul_add(1.0 / 6.0, 0.5));
    power_of_two * square.mul_add(tail, r + 1.0)
}
