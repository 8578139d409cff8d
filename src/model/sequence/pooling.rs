//! The candle operations that reduce each person's states, one a day, to a summary.
//!
//! Both take the result of `Recurrence`. A person with no days has a summary of zeros.

use std::sync::Arc;

use candle_core::{CpuStorage, CustomOp1, CustomOp2, Layout, Result, Shape, Tensor};
use multiversion::multiversion;

use super::input::Input;
use super::row::{Row, WIDTH, ZERO, add, add_scaled, exp, row, total};
use super::tensor::{gradient_of, output, rows, with_rows};

/// A day's state in both directions, or a query over such states.
pub type Pair = [Row; 2];

/// Where each person's days are among the states.
pub struct Spans(Vec<std::ops::Range<usize>>);

impl Spans {
    pub fn new(people: &[Arc<Input>]) -> Self {
        let spans = people.iter().scan(0, |end, person| {
            let start = *end;
            *end += person.day_count();
            Some(start..*end)
        });
        Self(spans.collect())
    }
}

/// Each person's last state, for a network of one direction.
pub struct LastState(pub Spans);

impl CustomOp1 for LastState {
    fn name(&self) -> &'static str {
        "last-state"
    }

    fn cpu_fwd(&self, states: &CpuStorage, layout: &Layout) -> Result<(CpuStorage, Shape)> {
        let (states, Spans(spans)) = (rows(states, layout)?, &self.0);
        let last = spans.iter().map(|span| span.clone().last().map_or(ZERO, |day| states[day]));
        Ok(output(last.collect(), (spans.len(), WIDTH)))
    }

    fn bwd(&self, states: &Tensor, _last: &Tensor, d_last: &Tensor) -> Result<Option<Tensor>> {
        let mut d_states = vec![ZERO; states.dim(0)?];
        with_rows(d_last, |d_last| {
            for (span, d_last) in self.0.0.iter().zip(d_last) {
                if let Some(day) = span.clone().last() {
                    d_states[day] = *d_last;
                }
            }
            Ok(())
        })?;
        gradient_of(states, d_states)
    }
}

/// For each person and goal: both directions' last states, then the attended state.
///
/// The second argument holds a query for each goal.
pub struct Attend(pub Spans);

/// One person's summary for one goal.
type Summary = [Pair; 2];

impl CustomOp2 for Attend {
    fn name(&self) -> &'static str {
        "attend"
    }

    fn cpu_fwd(
        &self,
        states: &CpuStorage,
        states_layout: &Layout,
        queries: &CpuStorage,
        queries_layout: &Layout,
    ) -> Result<(CpuStorage, Shape)> {
        let states = pairs(rows(states, states_layout)?);
        let queries = pairs(rows(queries, queries_layout)?);
        let mut summaries = Vec::with_capacity(self.0.0.len() * queries.len());
        for span in &self.0.0 {
            summaries.extend(queries.iter().map(|query| summarise(&states[span.clone()], query)));
        }
        let shape = (summaries.len(), 4 * WIDTH);
        Ok(output(summaries.into_flattened().into_flattened(), shape))
    }

    fn bwd(
        &self,
        states: &Tensor,
        queries: &Tensor,
        _summaries: &Tensor,
        d_summaries: &Tensor,
    ) -> Result<(Option<Tensor>, Option<Tensor>)> {
        let goals = with_rows(queries, |queries| Ok(pairs(queries).to_vec()))?;
        let d_summaries: Vec<Summary> =
            with_rows(d_summaries, |rows| Ok(pairs(rows).as_chunks().0.to_vec()))?;
        let mut d_states = vec![[ZERO; 2]; states.dim(0)?];
        let mut d_queries = vec![[ZERO; 2]; goals.len()];
        with_rows(states, |states| {
            for (span, d_summaries) in self.0.0.iter().zip(d_summaries.chunks(goals.len())) {
                let (days, d_days) = (&pairs(states)[span.clone()], &mut d_states[span.clone()]);
                for ((query, d_query), d_summary) in
                    goals.iter().zip(&mut d_queries).zip(d_summaries)
                {
                    summarise_backward(days, query, d_summary, d_days, d_query);
                }
            }
            Ok(())
        })?;
        Ok((
            gradient_of(states, d_states.into_flattened())?,
            gradient_of(queries, d_queries.into_flattened())?,
        ))
    }
}

pub fn pairs(rows: &[Row]) -> &[Pair] {
    rows.as_chunks().0
}

/// The share of attention that each day gets: the softmax of its state times the query.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
pub fn attention(days: &[Pair], query: &Pair) -> Vec<f32> {
    let mut shares = products(days, query);
    let highest = shares.iter().copied().fold(f32::MIN, f32::max);
    for share in &mut shares {
        *share = exp(*share - highest);
    }
    let sum: f32 = shares.iter().sum();
    for share in &mut shares {
        *share /= sum;
    }
    shares
}

#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn summarise(days: &[Pair], query: &Pair) -> Summary {
    let (Some(oldest), Some(newest)) = (days.first(), days.last()) else {
        return [[ZERO; 2]; 2];
    };
    let mut attended = [ZERO; 2];
    for (day, share) in days.iter().zip(attention(days, query)) {
        add_scaled_pair(&mut attended, share, day);
    }
    [[newest[0], oldest[1]], attended]
}

#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn summarise_backward(
    days: &[Pair],
    query: &Pair,
    d_summary: &Summary,
    d_days: &mut [Pair],
    d_query: &mut Pair,
) {
    let Some(newest) = days.len().checked_sub(1) else {
        return;
    };
    let [d_last, d_attended] = d_summary;
    add(&mut d_days[newest][0], &d_last[0]);
    add(&mut d_days[0][1], &d_last[1]);

    let (shares, d_shares) = (attention(days, query), products(days, d_attended));
    let mean: f32 = shares.iter().zip(&d_shares).map(|(share, d)| share * d).sum();
    let mut d_this_query = [ZERO; 2];
    for (index, (day, d_day)) in days.iter().zip(d_days).enumerate() {
        let d_score = shares[index] * (d_shares[index] - mean);
        add_scaled_pair(d_day, shares[index], d_attended);
        add_scaled_pair(d_day, d_score, query);
        add_scaled_pair(&mut d_this_query, d_score, day);
    }
    add_scaled_pair(d_query, 1.0, &d_this_query);
}

/// The dot product of each day with `other`.
#[inline(always)]
fn products(days: &[Pair], other: &Pair) -> Vec<f32> {
    let mut products = Vec::with_capacity(days.len());
    for day in days {
        products.push(total(row(|i| day[0][i] * other[0][i] + day[1][i] * other[1][i])));
    }
    products
}

#[inline(always)]
fn add_scaled_pair(sum: &mut Pair, scale: f32, term: &Pair) {
    add_scaled(&mut sum[0], scale, &term[0]);
    add_scaled(&mut sum[1], scale, &term[1]);
}
