//! The candle operations that reduce each person's states, one a day, to a summary.
//!
//! Both take the result of `Recurrence`. A person with no days has a summary of zeros.

use std::sync::Arc;

use candle_core::{CpuStorage, CustomOp1, CustomOp2, Layout, Result, Shape, Tensor};
use fearless_simd::{Level, dispatch};

use super::attention::{Summary, pairs, summarise, summarise_backward};
use super::input::Input;
use super::row::{WIDTH, ZERO};
use super::tensor::{gradient_of, output, rows, with_rows};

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
            let days = &states[span.clone()];
            summaries.extend(
                queries
                    .iter()
                    .map(|query| dispatch!(Level::new(), simd => summarise(simd, days, query))),
            );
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
                    dispatch!(Level::new(), simd => {
                        summarise_backward(simd, days, query, d_summary, d_days, d_query)
                    });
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
