//! How much of a measure is chance, from resampling people.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;
use serde::Serialize;

/// Five resamples fall into each 2.5% tail.
const RESAMPLES: u64 = 200;

/// How often each person counts in one resample.
#[derive(Clone, Copy)]
pub struct Draws<'a>(Option<&'a [u8]>);

impl Draws<'_> {
    /// The data as it is.
    pub const ONCE: Self = Self(None);

    pub fn of(self, person: u32) -> f64 {
        self.0.map_or(1.0, |counts| f64::from(counts[person as usize]))
    }
}

/// A measure with its 95% interval.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Estimate {
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

/// Each of `measures`' values with its interval, from drawing `people` people with replacement.
///
/// A person's examples are alike, so resampling examples would give intervals that are too narrow.
/// All values share each resample: return a difference to learn whether one model beats another.
pub fn estimate<const N: usize>(
    people: usize,
    seed: u64,
    measures: impl Fn(Draws) -> [f64; N] + Sync,
) -> [Estimate; N] {
    let resample = |round| {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        rng.set_stream(round);
        let mut counts = vec![0u8; people];
        for _ in 0..people {
            let count = &mut counts[rng.random_range(0..people)];
            *count = count.saturating_add(1);
        }
        measures(Draws(Some(&counts)))
    };
    let rounds: Vec<[f64; N]> = (0..RESAMPLES).into_par_iter().map(resample).collect();
    let values = measures(Draws::ONCE);
    std::array::from_fn(|index| {
        let column = rounds.iter().map(|round| round[index]);
        let mut defined: Vec<f64> = column.filter(|value| !value.is_nan()).collect();
        defined.sort_by(f64::total_cmp);
        let tail = defined.len() / 40;
        Estimate {
            value: values[index],
            low: defined.get(tail).copied().unwrap_or(f64::NAN),
            high: defined.iter().nth_back(tail).copied().unwrap_or(f64::NAN),
        }
    })
}
