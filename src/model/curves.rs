//! The curves that models are made of.
//!
//! `soft_log` and `halved` are straight between powers of two, which is what a float's bits
//! already are. They cost a nanosecond and give the same result on every platform. Models are
//! trained on them, so they are definitions and not approximations.

const ONE: i32 = 127 << 23;
const DOUBLING: f32 = (1 << 23) as f32;

/// `log2(1 + value)` at 0, 1, 3, 7 and so on, and straight in between. `value` is not negative.
#[inline]
pub fn soft_log(value: f32) -> f32 {
    ((1.0 + value).to_bits() as i32 - ONE) as f32 / DOUBLING
}

/// One halved `times` times, and straight between whole numbers. `times` is not negative.
#[inline]
pub fn halved(times: f32) -> f32 {
    // Stopping at 2⁻³² keeps sums and products clear of slow subnormal numbers.
    f32::from_bits((ONE - (times.min(32.0) * DOUBLING) as i32) as u32)
}

/// The probability with these log-odds. It is never quite 0 or 1.
#[inline]
pub fn sigmoid(logit: f64) -> f64 {
    // Only a forged model can produce a NaN, and it must not reach a client.
    let logit = if logit.is_nan() { -30.0 } else { logit.clamp(-30.0, 30.0) };
    1.0 / (1.0 + (-logit).exp())
}
