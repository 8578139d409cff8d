//! Soft attention over one person's days for one goal, forwards and backwards.

use fearless_simd::Simd;

use super::row::{Row, Vector, WIDTH, ZERO};

/// A day's state in both directions, or a query over such states.
pub type Pair = [Row; 2];

/// Both directions' last states, then the attended state.
pub type Summary = [Pair; 2];

pub fn pairs(rows: &[Row]) -> &[Pair] {
    rows.as_chunks().0
}

/// The share of attention that each day gets: the softmax of its state times the query.
#[inline(always)]
pub fn shares<S: Simd>(simd: S, days: &[Pair], query: &Pair) -> Vec<f32> {
    let mut shares = products(simd, days, query);
    let highest = shares.iter().fold(f32::MIN, |a, &b| if b > a { b } else { a });
    shares.resize(days.len().next_multiple_of(WIDTH), 0.0);
    for row in shares.as_chunks_mut().0 {
        (Vector::load(simd, row) - Vector::splat(simd, highest)).exp().store(row);
    }
    shares.truncate(days.len());
    let scale = shares.iter().sum::<f32>().recip();
    for share in &mut shares {
        *share *= scale;
    }
    shares
}

#[inline(always)]
pub fn summarise<S: Simd>(simd: S, days: &[Pair], query: &Pair) -> Summary {
    let (Some(oldest), Some(newest)) = (days.first(), days.last()) else {
        return [[ZERO; 2]; 2];
    };
    let mut attended = [ZERO; 2];
    add_weighted(simd, &mut attended, days, &shares(simd, days, query));
    [[newest[0], oldest[1]], attended]
}

/// Adds the gradient of `summarise` to `d_days` and `d_query`.
#[inline(always)]
pub fn summarise_backward<S: Simd>(
    simd: S,
    days: &[Pair],
    query: &Pair,
    [d_last, d_attended]: &Summary,
    d_days: &mut [Pair],
    d_query: &mut Pair,
) {
    let Some(newest) = days.len().checked_sub(1) else {
        return;
    };
    Vector::load(simd, &d_last[0]).add_to(&mut d_days[newest][0]);
    Vector::load(simd, &d_last[1]).add_to(&mut d_days[0][1]);

    let (shares, mut d_scores) = (shares(simd, days, query), products(simd, days, d_attended));
    let mean: f32 = shares.iter().zip(&d_scores).map(|(share, d_share)| share * d_share).sum();
    for (d_score, share) in d_scores.iter_mut().zip(&shares) {
        *d_score = share * (*d_score - mean);
    }
    add_weighted(simd, d_query, days, &d_scores);
    for half in 0..2 {
        let d_attended = Vector::load(simd, &d_attended[half]);
        let query = Vector::load(simd, &query[half]);
        for ((d_day, &share), &d_score) in d_days.iter_mut().zip(&shares).zip(&d_scores) {
            let sum = Vector::load(simd, &d_day[half]).plus_scaled(share, d_attended);
            sum.plus_scaled(d_score, query).store(&mut d_day[half]);
        }
    }
}

/// The dot product of each day with `other`.
#[inline(always)]
fn products<S: Simd>(simd: S, days: &[Pair], other: &Pair) -> Vec<f32> {
    let (first, second) = (Vector::load(simd, &other[0]), Vector::load(simd, &other[1]));
    let mut products = vec![0.0; days.len()];
    for (product, day) in products.iter_mut().zip(days) {
        *product =
            (Vector::load(simd, &day[0]) * first + Vector::load(simd, &day[1]) * second).total();
    }
    products
}

/// Adds each day, times its weight, to `sum`.
#[inline(always)]
fn add_weighted<S: Simd>(simd: S, sum: &mut Pair, days: &[Pair], weights: &[f32]) {
    let (mut first, mut second) = (Vector::load(simd, &sum[0]), Vector::load(simd, &sum[1]));
    for (day, &weight) in days.iter().zip(weights) {
        first = first.plus_scaled(weight, Vector::load(simd, &day[0]));
        second = second.plus_scaled(weight, Vector::load(simd, &day[1]));
    }
    first.store(&mut sum[0]);
    second.store(&mut sum[1]);
}
