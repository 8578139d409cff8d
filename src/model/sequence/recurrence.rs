//! The embedding of sparse days and the LSTM over them, fused into one candle operation.
//!
//! Arguments: the signals' embeddings, and one or two directions' weights. Result: a row for each
//! day of each person in turn, holding that day's state in each direction.

use std::sync::{Arc, OnceLock};

use candle_core::{CpuStorage, CustomOp2, Layout, Result, Shape, Tensor, bail};
use fearless_simd::{Level, Simd, dispatch};

use super::cell::{Backward, CELL_ROWS, Cell, Step};
use super::input::Input;
use super::row::{Row, Vector, WIDTH, ZERO};
use super::tensor::{gradient_of, output, rows, with_rows};

pub struct Recurrence {
    people: Vec<Arc<Input>>,
    /// The forward pass's steps, by direction and then person.
    tape: OnceLock<Vec<Vec<Vec<Step>>>>,
}

impl Recurrence {
    pub fn new(people: &[Arc<Input>]) -> Self {
        Self { people: people.to_vec(), tape: OnceLock::new() }
    }
}

impl CustomOp2 for Recurrence {
    fn name(&self) -> &'static str {
        "recurrence"
    }

    fn cpu_fwd(
        &self,
        embeddings: &CpuStorage,
        embeddings_layout: &Layout,
        cells: &CpuStorage,
        cells_layout: &Layout,
    ) -> Result<(CpuStorage, Shape)> {
        let embeddings = rows(embeddings, embeddings_layout)?;
        let cells = rows(cells, cells_layout)?.chunks(CELL_ROWS);
        let directions = cells.len();
        let days: usize = self.people.iter().map(|person| person.day_count()).sum();
        let mut states = vec![ZERO; days * directions];
        let tape = cells.enumerate().map(|(direction, weights)| {
            let cell = Cell::new(weights);
            let mut slots = states.iter_mut().skip(direction).step_by(directions);
            let run = |person: &Arc<Input>| {
                let mut rows = dispatch!(Level::new(), simd => embed(simd, embeddings, person));
                orient(&mut rows, direction);
                let steps = dispatch!(Level::new(), simd => cell.run(simd, &mut rows));
                orient(&mut rows, direction);
                for (state, slot) in rows.iter().zip(&mut slots) {
                    *slot = *state;
                }
                steps
            };
            self.people.iter().map(run).collect()
        });
        if self.tape.set(tape.collect()).is_err() {
            bail!("a recurrence is applied only once")
        }
        Ok(output(states, (days, directions * WIDTH)))
    }

    fn bwd(
        &self,
        embeddings: &Tensor,
        cells: &Tensor,
        _states: &Tensor,
        d_states: &Tensor,
    ) -> Result<(Option<Tensor>, Option<Tensor>)> {
        let Some(tape) = self.tape.get() else {
            bail!("a recurrence has no gradient before it is applied")
        };
        let mut d_embeddings = vec![ZERO; embeddings.dim(0)?];
        let mut d_cells = Vec::new();
        for (direction, steps) in tape.iter().enumerate() {
            let cell = with_rows(&cells.get(direction)?, |weights| Ok(Cell::new(weights)))?;
            let mut backward = Backward::new(&cell);
            with_rows(d_states, |d_states| {
                let mut d_states = d_states.iter().skip(direction).step_by(tape.len());
                for (person, steps) in self.people.iter().zip(steps) {
                    let mut gradients: Vec<Row> =
                        (&mut d_states).take(steps.len()).copied().collect();
                    orient(&mut gradients, direction);
                    dispatch!(Level::new(), simd => backward.run(simd, steps, &mut gradients));
                    orient(&mut gradients, direction);
                    dispatch!(Level::new(), simd => spread(simd, &mut d_embeddings, person, &gradients));
                }
                Ok(())
            })?;
            d_cells.extend(dispatch!(Level::new(), simd => backward.finish(simd)));
        }
        Ok((gradient_of(embeddings, d_embeddings)?, gradient_of(cells, d_cells)?))
    }
}

/// Turns the order of days into the order of a direction's steps, and back.
fn orient<T>(days: &mut [T], direction: usize) {
    if direction == 1 {
        days.reverse();
    }
}

/// Each day's input: the sum of its signals' embeddings.
#[inline(always)]
fn embed<S: Simd>(simd: S, embeddings: &[Row], person: &Input) -> Vec<Row> {
    let mut inputs = vec![ZERO; person.day_count()];
    for (signals, input) in person.days().zip(&mut inputs) {
        let mut sum = Vector::splat(simd, 0.0);
        for &signal in signals {
            sum = sum + Vector::load(simd, &embeddings[signal as usize]);
        }
        sum.store(input);
    }
    inputs
}

/// The gradient of `embed`.
#[inline(always)]
fn spread<S: Simd>(simd: S, d_embeddings: &mut [Row], person: &Input, d_inputs: &[Row]) {
    for (signals, d_input) in person.days().zip(d_inputs) {
        let d_input = Vector::load(simd, d_input);
        for &signal in signals {
            d_input.add_to(&mut d_embeddings[signal as usize]);
        }
    }
}
